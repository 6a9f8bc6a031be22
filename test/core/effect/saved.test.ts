import { expect, test } from 'vitest';
import { importedProposal } from '../../../src/core/ledger/importer.ts';
import { effectOf, periodsOf } from '../../../src/core/effect/effect.ts';
import { folded, sumOf } from '../../../src/core/effect/periods.ts';
import { descriptionOf, proposalStateIn } from '../../../src/core/proposals/markers.ts';
import { savingsIn } from '../../../src/core/proposals/saved.ts';
import { savedText } from '../../../src/core/report/saved.ts';

const day = (number) => new Date(Date.UTC(2026, 0, 1 + number)).toISOString();
/** One session a day from `first`, of which every `nth` makes the mistake. */
const seen = (first, count, had, nth) =>
  Array.from({ length: count }, (_it, index) => ({
    id: `s${first + index}`,
    startedAt: day(first + index),
    had,
    isExposed: true,
    isHit: (index + 1) % nth === 0,
  }));
const merged = (observations, more = {}) => ({
  number: 7,
  title: 'Use pnpm',
  branch: 'harnessmith/a',
  keys: ['a'],
  exposure: { type: 'all' },
  merge: { at: day(101), added: [{ text: 'one two six' }], removed: [] },
  observations,
  ...more,
});
function savingsOf(proposal) {
  const standings = new Map([[proposal.branch, { effect: effectOf(proposal, 3), harms: [] }]]);
  return savingsIn({ proposals: [proposal], standings, harness: { settings: { threshold: 3 } } });
}
const baseline = seen(0, 101, 'no', 2).map((it, index) => ({ ...it, isHit: index % 2 === 0 }));
const cost = { sources: 10, calls: 20, ms: 600_000, messages: 0, comments: 0 };

test('a partial drop saves the repeats that did not come, at their measured cost', () => {
  const [saving] = savingsOf(merged([...baseline, ...seen(101, 100, 'text', 4)], { cost }));

  expect(saving).toMatchObject({ outcome: 'better', after: { hits: 25, of: 100 }, tokens: 300 });
  expect(saving.avoided).toEqual({ repeats: 25, calls: 50, minutes: 25 });
});

test.each([
  [seen(101, 4, 'text', 9), '1 too early to tell'],
  [seen(101, 60, 'text', 2), '1 did not help'],
  [seen(101, 20, 'text', 1), '1 made it worse'],
])('nothing is claimed without a drop that is sure, and the cost is shown', (later, words) => {
  expect(savedText(savingsOf(merged([...baseline, ...later], { cost })))).toContain(
    `${words}.** No saving is claimed. The cost so far is an estimated ${3 * later.length} tokens`,
  );
});

test('the chart has a label of its own for each point, and is shaded after the merge', () => {
  const onOldBranch = seen(110, 60, 'no', 2);
  const text = savedText(
    savingsOf(merged([...baseline, ...onOldBranch, ...seen(101, 100, 'text', 999)])),
  );
  const [labels, bars, line] = ['x-axis', 'bar', 'line'].map((name) =>
    JSON.parse(new RegExp(`^  ${name} (.*)`, 'm').exec(text)[1]),
  );

  expect(new Set(labels).size).toBe(8);
  expect(bars).toEqual([0, 0, 0, 100, 100, 100, 100, 100]);
  expect(line.map((rate) => Math.round(rate / 10))).toEqual([5, 5, 5, 0, 0, 0, 0, 0]);
});

test('a "no better" that an earlier release drew from few sessions is judged anew, and counted on', () => {
  const effect = { outcome: 'no better', before: { hits: 3, of: 3 }, after: { hits: 3, of: 3 } };
  const report = { effect: { ...effect, byTime: 0, sideEffects: [] }, upTo: day(5) };

  const imported = importedProposal({
    weakness: { id: 'a' },
    causes: ['x'],
    change: { edit: {} },
    report,
  });

  expect(effectOf(imported, 3)).toMatchObject({ ...effect, outcome: 'too early' });
  expect(effectOf({ ...imported, observations: seen(4, 7, 'text', 1) }, 3)).toMatchObject({
    outcome: 'no better',
    after: { hits: 8, of: 8 },
  });
});

test('a moving window counts each session once, and years of them fit in a small marker', () => {
  const all = seen(0, 700, 'text', 7);
  let periods = [];
  for (let end = 10; end <= all.length; end += 10)
    periods = folded(periods, all.slice(Math.max(end - 50, 0), end));
  expect(sumOf(periods)).toMatchObject({ after: 700, hitsAfter: 100 });

  const description = descriptionOf(
    {
      ...merged(all.slice(-50), { periods, body: '', state: 'merged', at: day(0) }),
      weakness: { id: 'a', title: 'A' },
      sources: [],
      commits: [],
      done: [],
      change: { edit: { kind: 'add', path: 'AGENTS.md' } },
    },
    { settings: { redact: [] } },
  );
  expect(description.length).toBeLessThan(1000);
  expect(sumOf(periodsOf(proposalStateIn(description)))).toEqual(sumOf(periods));
});

test('a session that makes the mistake after it was first counted becomes a hit', () => {
  const [session] = seen(0, 1, 'text', 2);

  expect(folded(folded([], [session]), [{ ...session, isHit: true }])).toMatchObject([
    { after: 1, hitsAfter: 1 },
  ]);
});
