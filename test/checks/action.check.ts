import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { addRun, unformatted } from '../support/ci.ts';
import { folderWith } from '../support/cli.ts';
import { STRANGER, useGitHub } from '../support/serverless.ts';
import { MAINTAINER } from '../support/world.ts';

const repositoryWith = useGitHub();
const action = parse(readFileSync('action.yml', 'utf8'));

/** Runs the Action's step as a runner would, with its inputs and expressions filled in. */
async function runAction(variables, { inputs = {}, by = MAINTAINER } = {}) {
  const [{ run, env: expressions }] = action.runs.steps;
  const values = { 'github.token': 'job-token', 'github.event.comment.user.login': by.login };
  const filled = (text) => text.replace(/\$\{\{ (\S+) \}\}/, (_all, name) => values[name]);
  for (const [name, input] of Object.entries(action.inputs))
    values[`inputs.${name}`] = inputs[name] ?? filled(input.default);
  const env = {
    PATH: process.env.PATH,
    HOME: folderWith(),
    GITHUB_ACTION_PATH: process.cwd(),
    ...variables,
    ...Object.fromEntries(Object.entries(expressions).map(([name, it]) => [name, filled(it)])),
  };
  const cwd = folderWith();
  const { stdout } = await promisify(execFile)('bash', ['-c', run], { env, cwd });
  return { stdout, cwd, summary: readFileSync(env.GITHUB_STEP_SUMMARY, 'utf8') };
}

test('on a schedule it opens a pull request from CI failures alone', async () => {
  const repo = repositoryWith({ 'AGENTS.md': '# Shop\n' });
  for (const name of ['a', 'b', 'c']) addRun(repo, `claude/${name}`, [unformatted(`${name}.ts`)]);

  const planned = await runAction(repo.jobFor(), { inputs: { 'dry-run': 'true' } });
  expect([repo.pulls, planned.summary]).toEqual([[], expect.stringContaining('Would open')]);

  const { summary, stdout } = await runAction(repo.jobFor());
  expect(summary).toContain(`${repo.name}/pull/1`);
  expect(stdout).toMatch(/^::stop-commands::(\S+)\n[^]*\n::\1::\n$/);
});

test("it answers a writer's comment, which never reaches a shell, and no stranger's", async () => {
  const repo = repositoryWith({ 'AGENTS.md': '# Shop\n' });
  const on = repo.addIssue({ user: MAINTAINER });
  const text = '/harnessmith help "; touch made; echo "$(touch made)';

  const ignored = await runAction(repo.jobFor(text, { on, by: STRANGER }), { by: STRANGER });
  expect([ignored.summary, on.conversation.length]).toEqual([
    expect.stringContaining('no write access'),
    1,
  ]);

  const { cwd } = await runAction(repo.jobFor(text, { on }));
  expect(on.conversation.at(-1).body).toContain('/harnessmith status');
  expect(existsSync(join(cwd, 'made'))).toBe(false);
});
