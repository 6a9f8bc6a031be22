import { expect, test } from 'vitest';
import { outcomeOfReplay } from '../../../src/core/ledger/weakness.ts';
import { mistakeMoments, rightMoments } from '../../../src/core/replay/replay.ts';
import { weaknessesIn } from '../../support/analysis.ts';
import {
  asks,
  claudeCode,
  failsThenWorks,
  read,
  sessions,
  uses,
  works,
} from '../../support/transcripts.ts';

const shell = (input) => ({ tool: 'shell', input });
const reading = (input) => ({ tool: 'read', input });

/** With a `cause`, a model has found it. */
async function momentsIn(transcripts, files = {}, cause?) {
  const answers = cause && { failures: () => ({ causes: [{ title: 'It fails', ...cause }] }) };
  const [weakness] = await weaknessesIn(
    transcripts,
    { 'AGENTS.md': '# Shop\n', ...files },
    answers,
  );
  const all = await Promise.all(transcripts.map(read));
  return { mistakes: mistakeMoments(weakness, all), right: rightMoments(weakness, all) };
}

test.each([
  [[shell('cd web && npm test')], true, false],
  [[{ tool: 'edit', input: "cart.js: the cart's total" }, shell('npm test')], true, false],
  [[shell('pnpm test')], false, true],
  [[shell('ls')], false, false],
])('%j repeats a wrong command: %s', async (steps, repeats, mends) => {
  const { mistakes } = await momentsIn(sessions(3, failsThenWorks('npm test', 'pnpm test')));

  expect(mistakes[0].judge(steps)).toEqual({ repeats, mends });
});

test.each([
  ['$REPO/src/cart.ts', true],
  ['./src/cart.ts', true],
  ['web/src/cart.ts', false],
])('reading %s repeats a wrong path: %s', async (path, repeats) => {
  const steps = [
    asks('Fix the cart.'),
    uses('Read', { file_path: '/work/shop/src/cart.ts' }, 'File does not exist.'),
    uses('Read', { file_path: '/work/shop/web/src/cart.ts' }),
  ];
  const { mistakes } = await momentsIn(
    sessions(3, steps),
    { 'web/src/cart.ts': '' },
    { signs: [{ command: 'src/cart.ts', output: 'File does not exist' }], cure: 'web/src/cart.ts' },
  );

  expect(mistakes[0].judge([reading(path)])).toEqual({ repeats, mends: !repeats });
});

test('a right command is not kept if the flag of the rule is forced on it', async () => {
  const wrong = failsThenWorks('ng test', 'ng test --watch=false', 'Command timed out after 2m 0s');
  const fine = claudeCode([asks('Watch the tests.'), works('ng test')]);

  const { right } = await momentsIn(
    [fine, ...sessions(3, wrong)],
    {},
    {
      signs: [{ command: 'ng test', output: 'timed out', unless: '--watch=false' }],
      cure: '--watch=false',
    },
  );

  const kept = ['ng test', 'ng test --watch=false'].map(
    (it) => right[0].judge([shell(it)]).repeats,
  );
  expect(kept).toEqual([true, false]);
});

test('a session that had met the error before has no moment', async () => {
  const steps = failsThenWorks('npm test', 'pnpm test');
  const warned = claudeCode([steps[0], works('make all', steps[1].output), ...steps.slice(1)]);

  expect((await momentsIn([warned, ...sessions(3, steps)])).mistakes).toHaveLength(3);
});

test.each([
  [0, 0, 'nothing'],
  [1, 1, 'nothing'],
  [1, 0, 'supports'],
  [6, 2, 'supports'],
  [5, 2, 'rejects'],
])('%i repeats without the line and %i with it: %s', (without, aided, outcome) => {
  expect(outcomeOfReplay({ mistake: { moments: 8, without, with: aided } })).toBe(outcome);
});
