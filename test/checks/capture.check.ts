import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { harnessmith } from '../support/cli.ts';
import { ADMIN_TOKEN, useWorld } from '../support/world.ts';
import { checkoutOf, folderWithCli } from './agents/checkout.ts';
import { AGENTS, runAgent } from './agents/run-agent.ts';

const world = useWorld();

// The session moves HEAD, so a commit that was read at its end would be the wrong one.
const command = 'git add notes.txt && git commit -m Notes';
const steps = [
  { write: 'notes.txt', content: 'Hello\n' },
  { shell: command },
  { say: 'Committed.' },
];

/** A repository whose developer has logged in and run `init`. */
async function wiredFor(agent) {
  const repo = world.installOn({ 'README.md': '# App\n' });
  const { cwd, home, git } = checkoutOf(repo);
  const run = async (args, { env, input } = {}) => {
    const result = await harnessmith(args, { cwd, env: { HOME: home, ...env }, input });
    if (result.status !== 0) throw new Error(`\`${args.join(' ')}\` failed: ${result.stderr}`);
    return result.stdout;
  };
  const { url } = world.server;
  const issue = ['token', 'issue', `${repo.owner}/${repo.name}`, '--server', url];
  await run(['login', url, '--with-token'], { input: await run(issue, { env: { ADMIN_TOKEN } }) });
  await run(['init', '--agent', agent]);
  return { repo, cwd, home, git };
}

// first-day.check.ts shows the same of Claude Code and Codex.
test.each(['copilot', 'gemini'])('a %s session is stored when it ends', async (agent) => {
  const { repo, cwd, home, git } = await wiredFor(agent);
  const commit = git('rev-parse', 'HEAD');

  await runAgent(agent, { cwd, home, path: [folderWithCli()], steps, prompt: 'Commit a note.' });

  expect(git('rev-parse', 'HEAD~')).toBe(commit);
  const sessions = (await repo.rows('sessions')).map(({ session }) => session);
  expect(sessions).toMatchObject([{ format: agent, commit, branch: 'main', skippedCount: 0 }]);
  expect(sessions[0].events).toMatchObject([
    { type: 'prompt', author: 'person', text: 'Commit a note.' },
    { type: 'call', kind: 'edit', outcome: 'ok', paths: ['notes.txt'] },
    { type: 'call', kind: 'shell', command, outcome: 'ok' },
    { type: 'reply', text: 'Committed.' },
  ]);
});

test.each(AGENTS)(
  'without the CLI, a %s session runs as usual and is not stored',
  async (agent) => {
    const { repo, cwd, home, git } = await wiredFor(agent);

    const requests = await runAgent(agent, { cwd, home, steps });

    expect(requests).toHaveLength(steps.length);
    expect(readFileSync(join(cwd, 'notes.txt'), 'utf8')).toBe('Hello\n');
    expect(git('log', '-1', '--format=%s')).toBe('Notes');
    expect(await repo.rows('sessions')).toEqual([]);
  },
);
