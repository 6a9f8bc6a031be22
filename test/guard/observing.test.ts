import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { trialsOf } from '../../src/core/effect/trials.ts';
import { checkHarness } from '../../src/core/harness/check.ts';
import { editedFiles } from '../../src/core/harness/edit.ts';
import { rulesIn } from '../../src/core/harness/rules-file.ts';
import { GUARD_PATH, RULES_PATH } from '../../src/core/harness/wiring.ts';
import { checkHarness as checkOfRelease } from '../fixtures/release-0.1/check.mjs';
import { harnessOf, weaknessesIn } from '../support/analysis.ts';
import { asFiles, folderWith, harnessmith } from '../support/cli.ts';
import { claudeCode, failsThenWorks, read, sessions, works } from '../support/transcripts.ts';

const rule = { id: 'npm', block: 'npm test' };
const hook = { kind: 'hook', path: RULES_PATH, rule, agents: ['codex'] };
const observe = { ...hook, list: 'observe' };
const YARN = '{ "id": "yarn",   "block": "yarn" }';
const withText = (text) => harnessOf({ [RULES_PATH]: text });
const edited = async (edit, text) => editedFiles(edit, await withText(text))?.get(RULES_PATH);

test.each(['dist/guard.cjs', 'test/fixtures/release-0.1/guard.cjs'])(
  '%s enforces the other rules, and not one that observes',
  async (guard) => {
    const rules = await edited(observe, `[${YARN}]`);
    const cwd = folderWith({ [GUARD_PATH]: readFileSync(guard, 'utf8'), [RULES_PATH]: rules });
    const ask = (command) =>
      spawnSync(process.execPath, [GUARD_PATH, 'codex', 'pre'], {
        cwd,
        input: JSON.stringify({ cwd, tool_name: 'Bash', tool_input: { command } }),
        encoding: 'utf8',
      });

    expect(ask('npm test')).toMatchObject({ status: 0, stdout: '', stderr: '' });
    expect(ask('yarn').stdout).toContain('deny');
  },
);

test.each([
  [[rule], /^$/],
  [[{ id: 'npm', blok: 'npm' }], 'Observing rule 1 needs one of'],
  [[{ ...rule, examples: { stops: ['yarn'] } }], '"npm" does not stop: yarn'],
  [rule, '"observe" should be a list'],
])("today's check reads %j, and release 0.1's lets it be", async (list, problem) => {
  const harness = await withText(JSON.stringify({ rules: [], observe: list }));

  expect(checkOfRelease(harness, new Map())).toMatchObject({ rules: 0, problems: [] });
  expect(checkHarness(harness, new Map()).problems.join()).toMatch(problem);
});

test('a fault under "observe" hides no enforced rule, and "rules" must be there', async () => {
  const twins = await withText(JSON.stringify({ rules: [rule], observe: [rule] }));
  const alone = await withText(JSON.stringify({ observe: [rule] }));

  expect(rulesIn(twins)).toEqual([rule]);
  expect(checkHarness(twins, new Map()).problems.join()).toContain('Two rules have the id "npm"');
  expect(checkHarness(alone, new Map()).problems.join()).toContain('even if that list is empty');
});

test.each([
  `[${YARN}]`,
  `\uFEFF[\r\n\t${YARN}\r\n]\r\n`,
  `{"note": 1, "rules": [${YARN}]}\n`,
  `{\n    "observe": [],\n    "rules": [\n        ${YARN}\n    ]\n}\n`,
])('observing only inserts text into %j, and the rule can be enforced or dropped', async (text) => {
  const ids = async (it) => {
    const harness = await withText(it);
    return ['rules', 'observe'].map((list) => rulesIn(harness, list).map(({ id }) => id));
  };
  const observing = await edited(observe, text);
  const enforced = await edited(hook, observing);
  const dropped = await edited({ ...observe, kind: 'remove' }, observing);

  const kept = observing.split('').reduce((at, char) => at + Number(char === text[at]), 0);
  expect(kept).toBe(text.length);
  expect(await ids(observing)).toEqual([['yarn'], ['npm']]);
  expect(await ids(enforced)).toEqual([['yarn', 'npm'], []]);
  expect(await ids(dropped)).toEqual([['yarn'], []]);
  for (const it of [enforced, dropped]) expect(it).toContain(YARN);
  expect(await edited(observe, enforced)).toBeUndefined();
});

test('check and backtest take a rule that observes', async () => {
  const cwd = folderWith({ [RULES_PATH]: JSON.stringify({ rules: [], observe: [rule] }) });
  const folder = folderWith(asFiles(sessions(2, failsThenWorks('npm test', 'pnpm test'))));

  expect((await harnessmith(['check'], { cwd })).stdout).toContain('1 rule (1 only observing)');
  expect((await harnessmith(['backtest', folder], { cwd })).stdout).toContain('catches 2 mistakes');
});

test('a weakness waits while its rule observes', async () => {
  const [weakness] = await weaknessesIn(sessions(3, failsThenWorks('npm test', 'pnpm test')), {
    'AGENTS.md': 'Run `pnpm test`.\n',
    [RULES_PATH]: JSON.stringify({ rules: [], observe: [rule] }),
  });

  expect(weakness).toMatchObject({ verdict: 'wait', reason: expect.stringContaining('observing') });
});

test.each([
  [20, 2, 'drop'],
  [20, 1, 'too early'],
  [19, 2, 'too early'],
])('a rule that is silent in %i sessions, %i days apart: %s', async (count, days, verdict) => {
  const text = JSON.stringify({ rules: [], observe: [rule] });
  const versions = [{ at: '2026-01-01T00:00:00Z', read: async () => text }];
  const harness = { ...(await withText(text)), versionsOf: async () => versions };
  const later = Array.from({ length: count }, (_, index) =>
    read(claudeCode([works('ls')], { start: Date.UTC(2026, 0, 2 + index * days) })),
  );

  expect(await trialsOf(harness, await Promise.all(later), [])).toMatchObject([
    { sessions: count, hits: 0, verdict },
  ]);
});
