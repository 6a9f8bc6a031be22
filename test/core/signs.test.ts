import fc from 'fast-check';
import { expect, test } from 'vitest';
import { holds } from '../../src/core/signs.ts';
import {
  blaming,
  groundsOf,
  inputsOf,
  judged,
  modelOf,
  weaknessesIn,
} from '../support/analysis.ts';
import { claudeCode, codex, fails, sessions, works } from '../support/transcripts.ts';

test.each([
  ['npm test -- cart', 'npm test', true],
  ['pnpm test', 'npm test', false],
  ['pnpm test || npm test', 'npm test', true],
  ['NPM \n\t Test', 'npm test', true],
  ['git push origin main', 'git*main', true],
  ['main, then git', 'git*main', false],
  ['aba', 'ab*ba', false],
  ['abc', 'a.c', false],
  ['a(b+', 'a(b+', true],
  ['x--force', '--force', true],
])('%j holds %j: %s', (text, pattern, isHeld) => {
  expect(holds(text, pattern)).toBe(isHeld);
});

test('holds agrees with a regular expression', () => {
  const plain = (text) => text.replace(/\s+/g, ' ');
  function reference(text, pattern) {
    const source = plain(pattern).trim().replaceAll('.', '\\.').replaceAll('*', '.*');
    return new RegExp(source.replace(/^(?=\w)/, '\\b'), 'i').test(plain(text));
  }
  const textOf = (letters, maxLength) =>
    fc.string({ unit: fc.constantFrom(...letters), maxLength });

  fc.assert(
    fc.property(textOf('aabB .-\n*', 12), textOf('aAb .-**', 5), (text, pattern) => {
      expect(holds(text, pattern)).toBe(reference(text, pattern));
    }),
    { seed: 1, numRuns: 5000 },
  );
});

test('a pattern on which a regular expression would never end is matched at once', () => {
  expect(holds('a '.repeat(100_000), `${'a*'.repeat(50)}b`)).toBe(false);
});

const LOCKED = 'error: the ledger is locked';
const STEPS = [
  fails('./sync all', LOCKED),
  fails('./sync all --dry-run', LOCKED),
  fails('cd web && ./sync all', LOCKED),
  fails('./sync one', 'error: no such table'),
  works('./sync two'),
  works('cat old.log', LOCKED),
];
const none = { verdict: 'none' };
const ofModel = (weaknesses) => weaknesses.filter(({ by }) => by === 'model');

test.each([
  [{ command: './sync' }, [0, 1, 2, 3]],
  [{ output: 'ledger*locked' }, [0, 1, 2]],
  [{ command: './sync', output: 'locked', unless: '--dry-run' }, [0, 2]],
  [{ command: './sync', folder: 'web' }, [2]],
  [{ command: './sync', folder: 'we' }, []],
  [{ command: './sync two' }, []],
  [{ command: './sync two', among: 'all calls' }, [4]],
  [{ command: './sync', among: 'CI failures' }, []],
  [{ command: '*', output: ' ' }, []],
  [{}, []],
])('the sign %j finds the calls %j', async (sign, places) => {
  const [found] = ofModel(await weaknessesIn(sessions(3, STEPS), {}, blaming(sign, none)));

  expect([...new Set(found?.occurrences.map(({ call }) => call.text))]).toEqual(
    places.map((place) => STEPS[place].command),
  );
});

test('a sign also finds what the model was not shown, and what comes later', async () => {
  const first = sessions(9, [STEPS[0]]);
  const { ledger } = await judged(
    await groundsOf(first),
    modelOf(blaming({ output: 'locked' }, none)),
  );

  const { weaknesses } = await judged(
    await groundsOf([...first, codex([STEPS[0]])]),
    undefined,
    ledger,
  );

  expect(weaknesses).toMatchObject([{ by: 'model', sources: 10 }]);
});

test('a weakness says when it was last seen, and how many sessions have begun since', async () => {
  const on = (day, step) => claudeCode([step], { start: Date.UTC(2026, 0, day) });
  const transcripts = [
    ...[2, 3, 5].map((day) => on(day, STEPS[0])),
    ...[1, 4, 6, 7].map((day) => on(day, works('ls'))),
  ];

  expect(await weaknessesIn(transcripts)).toMatchObject([
    { sources: 3, lastSeen: '2026-01-05T00:00:00.000Z', sessionsSince: 2 },
  ]);
});

test('the editor is told the counts, and that a sign also fits calls that went well', async () => {
  const model = modelOf(blaming({ command: './sync' }, none));

  await judged(
    await groundsOf([...sessions(3, [STEPS[0], STEPS[0]]), ...sessions(4, [STEPS[4]])]),
    model,
  );

  const [input] = inputsOf(model, 'editor');
  expect(input).toContain('6 times in 3 sessions');
  expect(input).toContain('4 sessions began after the last');
  expect(input).toMatch(/also worked.* 4 times.*\.\/sync two/);
});

test.each([
  ['./sync all', 9],
  ['nothing like it', 12],
])("with the editor's tighter sign %j, %i calls count", async (command, length) => {
  const answers = blaming({ command: './sync' }, { ...none, signs: [{ command }] });

  expect(ofModel(await weaknessesIn(sessions(3, STEPS), {}, answers))).toMatchObject([
    { occurrences: { length } },
  ]);
});
