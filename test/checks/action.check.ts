import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { hasMade } from '../../src/core/ci/run.ts';
import { addRun, unformatted } from '../support/ci.ts';
import { checkoutOf, folderWith, git, unbuiltCopy } from '../support/cli.ts';
import { servedAnthropic } from '../support/fake-anthropic.ts';
import { STRANGER, useGitHub } from '../support/serverless.ts';
import { executionFile, failsThenWorks, works, writes } from '../support/transcripts.ts';
import { MAINTAINER, useWorld } from '../support/world.ts';

const repositoryWith = useGitHub();
const action = parse(readFileSync('action.yml', 'utf8'));

/** Runs the Action's step as a runner would, with its inputs and expressions filled in. */
async function runAction(variables, { inputs = {}, by = MAINTAINER, cwd = folderWith() } = {}) {
  const [{ run, env: expressions }] = action.runs.steps;
  const values = { 'github.token': 'job-token', 'github.event.comment.user.login': by.login };
  const filled = (text) => text.replace(/\$\{\{ (\S+) \}\}/, (_all, name) => values[name]);
  for (const [name, input] of Object.entries(action.inputs))
    values[`inputs.${name}`] = inputs[name] ?? filled(input.default);
  const env = {
    PATH: process.env.PATH,
    HOME: folderWith(),
    RUNNER_TEMP: folderWith(),
    GITHUB_ACTION_PATH: process.cwd(),
    ...variables,
    ...Object.fromEntries(Object.entries(expressions).map(([name, it]) => [name, filled(it)])),
  };
  const { stdout, stderr } = await promisify(execFile)('bash', ['-c', run], { env, cwd });
  const summary = readFileSync(env.GITHUB_STEP_SUMMARY, { encoding: 'utf8', flag: 'a+' });
  return { stdout, stderr, cwd, summary };
}

/** Variables that make the Action build itself, from what `npm ci` left in npm's cache. */
function unbuilt() {
  const setting = (name) => execFileSync('npm', ['config', 'get', name], { encoding: 'utf8' });
  return {
    GITHUB_ACTION_PATH: unbuiltCopy(),
    npm_config_offline: 'true',
    npm_config_cache: setting('cache').trim(),
    npm_config_registry: setting('registry').trim(),
  };
}

test('it installs and builds only what `run` and its model need', async () => {
  const repo = repositoryWith({ 'AGENTS.md': '# Shop\n' });
  for (const name of ['a', 'b', 'c']) addRun(repo, `claude/${name}`, [unformatted(`${name}.ts`)]);
  const { env, requests } = await servedAnthropic({});
  const RUNNER_TEMP = folderWith();
  const { ANTHROPIC_BASE_URL } = env;
  const variables = { ...repo.jobFor(), ...unbuilt(), RUNNER_TEMP, ANTHROPIC_BASE_URL };

  await runAction(variables, { inputs: { 'anthropic-api-key': 'dummy-key' } });

  expect(requests).not.toEqual([]);
  const installed = readdirSync(join(RUNNER_TEMP, readdirSync(RUNNER_TEMP)[0], 'node_modules'));
  expect(installed).toContain('kysely');
  expect(installed.join()).not.toMatch(/probot|bullmq|hono|vitest|typescript|aws|google/);
}, 180_000);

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

describe('after claude-code-action', () => {
  const world = useWorld();
  const work = [...failsThenWorks('npm test', 'pnpm test'), writes('cart.ts')];
  beforeAll(async () => {
    world.variables = { PUBLIC_URL: world.server.url };
    await world.restart();
  });

  /** In a job that a stranger's comment started. */
  function send(repo, steps, { inputs, variables, cwd } = {}) {
    const folder = folderWith({ 'output.json': executionFile(steps) });
    const job = {
      GITHUB_ACTIONS: 'true',
      GITHUB_API_URL: world.github.url,
      GITHUB_REPOSITORY: `acme/${repo.name}`,
      GITHUB_EVENT_NAME: 'issue_comment',
      GITHUB_STEP_SUMMARY: join(folder, 'summary'),
      ACTIONS_ID_TOKEN_REQUEST_URL: `${world.github.url}/job-token/${repo.id}?api-version=2`,
      ACTIONS_ID_TOKEN_REQUEST_TOKEN: 'runner',
      ...variables,
    };
    const all = { server: world.server.url, session: join(folder, 'output.json'), ...inputs };
    return runAction(job, { inputs: all, by: STRANGER, cwd });
  }
  const stored = async (repo) => (await repo.rows('sessions')).map(({ session }) => session);

  test("it sends the session by OIDC, with the checkout's branch and commit", async () => {
    const repo = world.installOn({});
    const cwd = checkoutOf(repo);
    git(cwd, 'switch', '-c', 'fix-$(cart)');

    const { stdout, stderr } = await send(repo, work, { cwd, variables: unbuilt() });

    expect([stdout, stderr]).toEqual([expect.stringContaining('Uploaded 1 session'), '']);
    const [{ uploader, session }] = await repo.rows('sessions');
    expect([uploader, session.commit]).toEqual(['run 1', git(cwd, 'rev-parse', 'HEAD')]);
    expect(session.events.map(({ type }) => type)).not.toContain('prompt');
    expect(hasMade(session, { branch: 'fix-$(cart)', sha: 'f'.repeat(40), at: '2027' })).toBe(true);
  });

  test.each([
    ["the agent's output", work, 'claude/issue-7', 'claude/issue-7'],
    ["the event's pull request", [works('git commit -am Fix')], '', 'feature'],
    ['nowhere, if the agent only reviewed', [works('git diff')], '', undefined],
  ])('with no checkout, the branch comes from %s', async (_from, steps, branch, expected) => {
    const repo = world.installOn({});
    const variables = { GITHUB_EVENT_NAME: 'pull_request', GITHUB_HEAD_REF: 'feature' };

    await send(repo, steps, { inputs: { branch }, variables });

    expect((await stored(repo)).map((it) => it.branch)).toEqual([expected]);
  });

  test("the default branch's words are redacted, whatever the checkout says", async () => {
    const repo = world.installOn({ '.github/harnessmith.yaml': 'redact: [bluebird]\n' });
    const cwd = checkoutOf(repo, { '.github/harnessmith.yml': 'redact: []\n' });
    const bodies = [];
    // In place of the server, which would also redact them on arrival.
    const server = createServer((request, response) => {
      bodies.push(buffer(request));
      request.on('end', () => response.end('{"status": "stored"}'));
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close());
    const inputs = { server: `http://127.0.0.1:${server.address().port}`, branch: 'bluebird-2' };

    await send(repo, [works('make bluebird'), ...work], { cwd, inputs });

    const sent = gunzipSync(await bodies.at(-1)).toString();
    expect(sent).toContain('make ');
    expect(sent).not.toContain('bluebird');
  });

  test('it sends nothing if the settings are broken or unreadable, or in a dry run', async () => {
    const broken = world.installOn({ '.github/harnessmith.yml': 'redact: 5\n' });
    await expect(send(broken, work)).rejects.toThrow('may name words to redact');

    const repo = world.installOn({});
    await expect(send(repo, work, { inputs: { token: 'wrong' } })).rejects.toThrow('answered 401');
    await expect(send(repo, work, { inputs: { server: '' } })).rejects.toThrow('the input server');
    const { stdout, stderr } = await send(repo, work, { inputs: { 'dry-run': 'true' } });
    expect(stderr).toContain('Would send 1 session');
    expect(stdout).not.toContain('pnpm test');
    expect([await stored(broken), await stored(repo)]).toEqual([[], []]);
  });

  test.each(['', 'missing.json', 'empty.json'])('it does nothing for %j', async (session) => {
    const cwd = folderWith({ 'empty.json': '[]' });
    const { summary } = await send(world.installOn({}), work, { inputs: { session }, cwd });
    expect(summary).toBe('I did nothing. The agent left no session.\n');
  });
});
