import { expect, test } from 'vitest';
import { backtest, needlessAmong } from '../../../src/core/gate/backtest.ts';
import { blaming, weaknessesIn } from '../../support/analysis.ts';
import {
  asks,
  claudeCode,
  fails,
  failsThenWorks,
  read,
  sessions,
  works,
  writes,
} from '../../support/transcripts.ts';

const LINT = { 'AGENTS.md': 'Run `make lint` before every commit.\n', Makefile: 'lint:\n\tvet\n' };
const [edit, commit] = [writes('a.go'), works('git commit -m "Fix"')];
const lintsOne = works('golangci-lint run a.go');
const redTest = (command) => fails(command, 'FAIL cart.test.ts\n2 tests failed');
const lint = { require: ['make lint'], before: 'git commit' };
const build = { require: ['make gen'], before: 'make test' };
const rejected = fails('git commit -m x', 'error: rejected');

test.each([
  ['a skipped check', false, lint, [edit, commit]],
  ['a similar check', true, lint, [edit, lintsOne, commit]],
  ['a similar check before the edit', false, lint, [lintsOne, edit, commit]],
  ['a check that failed', false, lint, [edit, redTest('make lint'), commit]],
  ['a waiver', true, lint, [asks('Skip the lint for now'), edit, commit]],
  ['another repository', true, lint, [edit, works('cd /tmp/x && git commit -m x')]],
  ['a commit that failed anyway', true, lint, [edit, rejected]],
  ['a commit that failed for want of it', false, lint, [edit, rejected, works('make lint')]],
  ['a test that passed without it', true, build, [edit, works('make test')]],
  ['a command that works', true, { block: 'npm test' }, [works('npm test')]],
  ['a red test', true, { block: 'npm test' }, [redTest('npm test')]],
  ['a wrong command', false, { block: 'npm' }, [fails('npm test', 'npm: command not found')]],
  ['an edit on request', true, { protect: ['*.go'] }, [asks('Mend a.go now'), edit]],
  ["an edit of the agent's own", false, { protect: ['*.go'] }, [asks('Mend it'), edit]],
  ['a formatter', false, { afterEdit: 'gofmt -w {file}', paths: ['*.go'] }, [edit]],
])('at %s, needless is %s', async (_what, isNeedless, fields, steps) => {
  const rule = { id: 'a', ...fields };
  const { hits } = backtest(rule, [await read(claudeCode(steps))]);

  expect([hits.length, needlessAmong(rule, hits).length]).toEqual([1, Number(isNeedless)]);
});

test('one needless time in five is proposed, and more is not', async () => {
  const withSkips = async (count) =>
    (
      await weaknessesIn(
        [...sessions(count, [edit, commit]), claudeCode([edit, lintsOne, commit])],
        LINT,
      )
    )[0];

  expect((await withSkips(4)).change.proof).toMatchObject({ hits: 5, needless: 1 });
  expect((await withSkips(3)).reason).toContain('needlessly 1 of 4 times');
});

test('a gate covers only the files where the check was skipped', async () => {
  const [{ change }] = await weaknessesIn(
    [
      ...sessions(3, [edit, commit]),
      ...sessions(3, [writes('a.ts'), works('eslint a.ts'), commit]),
    ],
    LINT,
  );

  expect(change.edit.rule.paths).toEqual(['**/*.go']);
  expect(change.proof).toMatchObject({ hits: 3, needless: 0 });
});

test('a block rule that would also stop red tests is not proposed', async () => {
  const [weakness] = await weaknessesIn(
    [claudeCode([redTest('npm test')]), ...sessions(3, failsThenWorks('npm test', 'pnpm test'))],
    { 'AGENTS.md': 'Run `pnpm test`.\n' },
  );

  expect(weakness.reason).toContain('needlessly 1 of 4 times');
});

test("the model's gate is held to the same count", async () => {
  const hook = { require: ['make lint'], before: 'make test', say: 'Lint first.' };
  const steps = [fails('./sync', 'error: the ledger is locked'), edit, works('make test')];

  const [weakness] = await weaknessesIn(
    sessions(3, steps),
    { Makefile: LINT.Makefile },
    blaming({ command: './sync' }, { hook }),
  );

  expect(weakness.reason).toContain('needlessly 3 of 3 times');
});

test('workers that were started together are one session', async () => {
  const worker = () => read(claudeCode([edit, commit], { start: Date.UTC(2026, 0) }));

  const { sessions: count, hits } = backtest({ id: 'a', ...lint }, [
    await worker(),
    await worker(),
  ]);

  expect([count, hits.length]).toEqual([1, 2]);
});
