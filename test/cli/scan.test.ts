import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { asFiles, folderWith, git, harnessmith, hasGit } from '../support/cli.ts';
import { asks, claudeCode, failsThenWorks, sessions } from '../support/transcripts.ts';

const npmTest = failsThenWorks('npm test', 'pnpm test');
const AGENTS = 'Run `npm test`.\n';

function scan(transcripts, flags = [], env = {}) {
  const repo = folderWith({ 'AGENTS.md': AGENTS });
  const folder = folderWith(asFiles(transcripts));
  return harnessmith(['scan', folder, '--repo', repo, ...flags], { env }).then((run) => ({
    ...run,
    folder,
    instructions: readFileSync(join(repo, 'AGENTS.md'), 'utf8'),
  }));
}

test('--json follows the public contract, and nothing is written', async () => {
  const { json, folder, instructions } = await scan(sessions(3, npmTest), ['--json']);

  const diff =
    '--- a/AGENTS.md\n+++ b/AGENTS.md\n@@ -1,1 +1,1 @@\n-Run `npm test`.\n+Run `pnpm test`.\n';
  const evidence = [0, 1, 2].map((index) => ({
    file: join(folder, `${index}.jsonl`),
    line: 3,
    quote: 'npm: command not found',
  }));
  expect(json()).toMatchObject({
    sessions: 3,
    weaknesses: [
      {
        id: expect.any(String),
        verdict: 'change',
        sessions: 3,
        evidence,
        change: { kind: 'amend', diff },
      },
    ],
    pullRequest: {
      title: expect.stringContaining('AGENTS.md'),
      body: expect.stringContaining('Merge to approve'),
      diff,
    },
  });
  expect(instructions).toBe(AGENTS);
});

test('--apply writes the change', async () => {
  expect((await scan(sessions(3, npmTest), ['--apply'])).instructions).toBe('Run `pnpm test`.\n');
});

test('the diff is coloured only for a terminal', async () => {
  expect((await scan(sessions(3, npmTest), [], { FORCE_COLOR: '1' })).stdout).toContain(
    '\x1b[32m+Run `pnpm test`.',
  );
  expect((await scan(sessions(3, npmTest))).stdout).not.toContain('\x1b');
});

test('finding nothing is a success', async () => {
  expect(await scan(sessions(2, npmTest))).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('No change is certain.'),
  });
});

test('--json says when a weakness was last seen, and how many sessions have passed since', async () => {
  const on = (day, steps) => claudeCode(steps, { start: Date.UTC(2026, 2, day) });
  const mistakes = [1, 2, 3].map((day) => on(day, npmTest));

  const { json } = await scan([...mistakes, on(4, [asks('Hi')]), on(5, [asks('Bye')])], ['--json']);

  expect(json().weaknesses).toMatchObject([
    { lastSeen: expect.stringMatching(/^2026-03-03T00:00:0\d\.000Z$/), sessionsSince: 2 },
  ]);
});

test('a weakness below the threshold can be picked, to apply or to dismiss, also in one session', async () => {
  const folder = folderWith(asFiles(sessions(2, npmTest)));
  const options = { cwd: folderWith({ 'AGENTS.md': AGENTS }), env: { HOME: folderWith() } };
  const run = (...args) => harnessmith([...args, '--json'], options).then((it) => it.json());
  const later = join(folder, '1.jsonl');
  const [{ id, verdict }] = (await run('scan', folder)).weaknesses;

  const picked = await run('scan', folder, '--only', id.slice(0, 3));
  await run('scan', later, '--only', id.slice(0, 4).toUpperCase(), '--apply');

  expect(verdict).toBe('wait');
  expect(picked.pullRequest.diff).toContain('+Run `pnpm test`.');
  expect(readFileSync(join(options.cwd, 'AGENTS.md'), 'utf8')).toBe('Run `pnpm test`.\n');
  expect(await run('dismiss', id, later)).toMatchObject({ id });
});

test('old sessions count only with --all', async () => {
  const old = [1, 2, 3].map((day) => claudeCode(npmTest, { start: Date.UTC(2025, 0, day) }));
  const transcripts = [...old, ...sessions(20, [asks('Hello')])];

  expect((await scan(transcripts, ['--json'])).json()).toMatchObject({
    sessions: 20,
    pullRequest: null,
  });
  expect((await scan(transcripts, ['--json', '--all'])).json()).toMatchObject({
    sessions: 23,
    weaknesses: [{ verdict: 'change' }],
  });
});

test('a stray file and a broken line are warned about, and the scan goes on', async () => {
  const { status, stderr } = await scan([`${claudeCode(npmTest)}{"cut`, '{"name": "shop"}']);

  expect(status).toBe(0);
  expect(stderr).toMatch(
    /1\.jsonl: This is not a transcript[^]*0\.jsonl: skipped 1 broken line \(7\)/,
  );
});

test.runIf(hasGit)('an instruction file that git ignores is still read', async () => {
  const repo = folderWith({ 'AGENTS.md': AGENTS, '.gitignore': 'AGENTS.md\n' });
  git(repo, 'init');

  const { json } = await harnessmith([
    'scan',
    folderWith(asFiles(sessions(3, npmTest))),
    '--repo',
    repo,
    '--json',
  ]);

  expect(json().weaknesses[0].change.kind).toBe('amend');
});
