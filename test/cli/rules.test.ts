import { expect, test } from 'vitest';
import { asFiles, folderWith, harnessmith } from '../support/cli.ts';
import { fails, sessions, works } from '../support/transcripts.ts';

const withRules = (rules) =>
  folderWith({
    'CLAUDE.md': '',
    '.harnessmith/rules.json': typeof rules === 'string' ? rules : JSON.stringify(rules),
  });

test.each([
  [
    [{ id: 'a', block: 'npm i', examples: { stops: ['npm install'] } }],
    '"a" does not stop: npm install',
  ],
  [[{ id: 'a', block: 'npm i', unles: [] }], 'Rule 1: Unrecognized key: "unles"'],
  [[{ id: 'a', block: 'a && b' }], 'block: must be one simple command'],
  ['[\n{ "id": "a", "block": "b" },\n]', 'Line 3 is not valid JSON'],
])('check reports %j', async (rules, problem) => {
  expect(await harnessmith(['check'], { cwd: withRules(rules) })).toMatchObject({
    status: 1,
    stdout: expect.stringContaining(problem),
  });
});

test("a person's own rule does nothing until init has wired the guard", async () => {
  const cwd = withRules([{ id: 'a', block: 'npm' }]);
  expect((await harnessmith(['check'], { cwd })).stdout).toContain('Run `harnessmith init`');

  await harnessmith(['init'], { cwd });

  expect((await harnessmith(['check'], { cwd })).status).toBe(0);
});

test('backtest counts a failure behind a pipe, and rejects a rule that stops good calls', async () => {
  const steps = [
    works('tidy bun test | tail', "error: unknown subcommand 'bun'"),
    fails('tidy git status && ./sync', 'sync: error: no'),
  ];
  const cwd = folderWith(asFiles(sessions(2, steps)));
  const tried = async (...flags) =>
    (await harnessmith(['backtest', '.', '--json', ...flags], { cwd })).json().rules[0];

  expect(await tried('--block', 'tidy bun')).toMatchObject({
    caught: 2,
    wronglyStopped: 0,
    accepted: true,
  });
  expect(await tried('--rule', '{"block": "tidy"}')).toMatchObject({
    caught: 2,
    wronglyStopped: 2,
    accepted: false,
  });
});
