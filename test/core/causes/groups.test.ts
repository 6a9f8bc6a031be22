import fc from 'fast-check';
import { expect, test } from 'vitest';
import { analyse } from '../../../src/core/analyse.ts';
import { groupFindings } from '../../../src/core/causes/groups.ts';
import { learnCauses } from '../../../src/core/causes/paraphrases.ts';
import { detect } from '../../../src/core/findings/detect.ts';
import { harnessOf, weaknessesIn } from '../../support/analysis.ts';
import {
  claudeCode,
  codex,
  fails,
  failsThenWorks,
  read,
  sessions,
  works,
} from '../../support/transcripts.ts';

const npmTest = failsThenWorks('npm test', 'pnpm test');
const copied = npmTest.map((step, index) => ({ ...step, id: `toolu_0123456789abcdefghi${index}` }));
const finding = (cause, id, extra = {}) => ({
  foundBy: 'model',
  cause,
  description: cause,
  quote: cause,
  line: 1,
  session: { id, rootId: id },
  ...extra,
});

test("the detectors' weaknesses do not depend on the order of sessions or findings", async () => {
  const all = await Promise.all(
    [
      ...sessions(3, npmTest),
      ...sessions(2, copied),
      ...sessions(2, [fails('npm test', 'npm: command not found'), works('yarn test')], codex),
      ...sessions(3, [
        fails('make lint', 'Diff in a.rs:3'),
        works('cargo fmt'),
        fails('./sync', 'error: locked'),
      ]),
    ].map(read),
  );
  const harness = await harnessOf({ 'AGENTS.md': 'Run `npm test`.\n' });
  const findings = all.flatMap(detect);
  const expected = await analyse({ origins: all, sessions: all, findings, harness });
  const shuffled = (items) => fc.shuffledSubarray(items, { minLength: items.length });

  expect(expected.weaknesses).toHaveLength(3);
  await fc.assert(
    fc.asyncProperty(shuffled(all), shuffled(findings), async (sessions, findings) => {
      expect(await analyse({ origins: sessions, sessions, findings, harness })).toEqual(expected);
    }),
    { numRuns: 50 },
  );
});

test("a resumed session's copied calls count once, and its own later calls are kept in the family", async () => {
  const transcripts = [
    claudeCode(copied),
    claudeCode([...copied, ...npmTest]),
    claudeCode(npmTest),
  ];

  expect(await weaknessesIn(transcripts)).toMatchObject([{ sources: 2, findings: { length: 3 } }]);
});

test('sessions that merely number their calls alike stay independent', async () => {
  const numbered = npmTest.map((step, index) => ({ ...step, id: `call_${index}` }));

  expect(await weaknessesIn(sessions(3, numbered))).toMatchObject([{ sources: 3 }]);
});

test("a subagent's subagent belongs to the root", async () => {
  const spawned = (id, parent_thread_id) => codex(npmTest, { id, parent_thread_id });

  expect(await weaknessesIn([spawned('a'), spawned('b', 'a'), spawned('c', 'b')])).toMatchObject([
    { sources: 1 },
  ]);
});

test("the model's and a detector's findings about the same calls are one, under the older id", () => {
  const detected = ['a', 'b'].map((id) => finding('zzz', id, { foundBy: 'hook', callId: 'call' }));
  const worded = [
    finding('model x', 'a', { callId: 'call' }),
    finding('model x', 'b', { callId: 'call' }),
    finding('model x', 'c'),
  ];
  const known = [{ cause: 'zzz' }, { cause: 'model x' }];

  expect(groupFindings([...worded, ...detected], known)).toMatchObject([
    {
      id: groupFindings(detected, [])[0].id,
      causes: ['zzz', 'model x'],
      findings: [{ foundBy: 'hook' }, { foundBy: 'hook' }, { foundBy: 'model' }],
    },
  ]);
});

test('paraphrases join, other causes stay apart, and nonsense in the answer is ignored', async () => {
  const findings = ['a', 'b', 'c', 'd', 'e'].map((id) => finding(`model ${id}`, id));
  const sameAs = [null, 1, 2, 5, 99];
  const model = async () => ({
    matches: sameAs.map((it, index) => ({ number: index + 1, sameAs: it })),
  });

  const { newCauses } = await learnCauses(findings, { knownCauses: [], settledCauses: [] }, model);

  expect(groupFindings(findings, newCauses).map(({ sources }) => sources)).toEqual([3, 1, 1]);
});

test('a hundred new causes take three calls, and none the next time', async () => {
  const findings = Array.from({ length: 100 }, (_, n) => finding(`model ${n}`, `${n}`));
  let calls = 0;
  const model = async () => (calls++, { matches: [] });

  const { newCauses } = await learnCauses(findings, { knownCauses: [], settledCauses: [] }, model);
  await learnCauses(findings, { knownCauses: newCauses, settledCauses: [] }, model);

  expect(calls).toBe(3);
});
