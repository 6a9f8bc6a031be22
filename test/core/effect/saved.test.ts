import { expect, test } from 'vitest';
import { shortHash } from '../../../src/core/base/text.ts';
import { importedProposal } from '../../../src/core/ledger/importer.ts';
import { effectOf, joinedCounts, sumOf, weeksOf } from '../../../src/core/effect/outcome.ts';
import { descriptionOf, proposalStateIn } from '../../../src/core/proposals/markers.ts';
import { savingsIn } from '../../../src/core/effect/savings.ts';
import { savedText } from '../../../src/core/report/saved.ts';

const day = (number) => new Date(Date.UTC(2026, 0, 1 + number)).toISOString();
/** One session a day from `first`, of which every `nth` makes the mistake. */
const seen = (first, count, had, nth) =>
  Array.from({ length: count }, (_it, index) => ({
    id: shortHash(`${had} ${first + index}`),
    day: day(first + index).slice(0, 10),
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
  expect(saving.avoided).toEqual({ repeats: 24, calls: 47, minutes: 24 });
});

test.each([
  [seen(101, 4, 'text', 9), '1 being counted'],
  [seen(101, 60, 'text', 2), '1 did not help'],
  [seen(101, 20, 'text', 1), '1 made it worse'],
])('nothing is claimed without a drop that is sure, and the cost is shown', (later, words) => {
  expect(savedText(savingsOf(merged([...baseline, ...later], { cost })))).toContain(
    `${words}.** No saving is claimed. The cost so far is an estimated ${3 * later.length} tokens`,
  );
});

test('the counts come with a picture by week, and a session on an old branch stands before the merge', () => {
  const later = [
    ...seen(101, 14, 'text', 4),
    ...seen(115, 14, 'text', 99),
    ...seen(120, 2, 'no', 1),
  ];

  expect(savedText(savingsOf(merged([...baseline, ...later], { cost })))).toMatchInlineSnapshot(`
    "### Did it help?

    **1 merged change: 1 helped.** An estimate: 11 repeats, 22 calls and 11 minutes avoided, for 84 tokens of instructions.

    | Change | Before | Since | Verdict | Avoided (estimate) | Tokens | By week |
    | --- | --- | --- | --- | --- | --- | --- |
    | #7 Use pnpm | 53 of 103 | 3 of 28 | fixed | 11 repeats, 22 calls and 11 minutes | 84 | █▆██┊▁▅▃▁▁ |

    The counts are sessions with the mistake, of those that could have shown it. They are no proof of a cause.

    \`\`\`mermaid
    %%{init: {"xyChart": {"height": 260}, "themeVariables": {"xyChart": {"plotColorPalette": "#8b949e33, #4c8bf5"}}}}%%
    xychart-beta
      title "PR 7 by week, shaded from its merge on 2026-04-12"
      x-axis ["03-16", "03-23", "03-30", "04-06", "04-06+", "04-13", "04-20", "04-27", "05-04"]
      y-axis "% with the mistake" 0 --> 100
      bar [0, 0, 0, 0, 100, 100, 100, 100, 100]
      line [57, 43, 57, 63, 0, 29, 14, 0, 0]
    \`\`\`"
  `);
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
  expect(effectOf({ ...imported, observations: seen(6, 11, 'text', 1) }, 3)).toMatchObject({
    outcome: 'no better',
    after: { hits: 14, of: 14 },
  });
});

test('a moving window counts each session once, and years of them fit in a small marker', () => {
  const all = seen(0, 700, 'text', 7);
  let counts = {};
  for (let end = 10; end <= all.length; end += 10)
    counts = joinedCounts(counts, { observations: all.slice(Math.max(end - 50, 0), end) });
  expect(sumOf(weeksOf(counts))).toMatchObject({ after: 700, hitsAfter: 100 });
  expect(joinedCounts({ observations: all.slice(0, 600) }, counts)).toEqual(counts);

  const description = descriptionOf(
    {
      ...merged([], { ...counts, body: '', state: 'merged', at: day(0) }),
      weakness: { id: 'a', title: 'A' },
      sources: [],
      commits: [],
      done: [],
      change: { edit: { kind: 'add', path: 'AGENTS.md' } },
    },
    { settings: { redact: [] } },
  );
  expect(description.length).toBeLessThan(8000);
  expect(proposalStateIn(description)).toMatchObject(counts);
});

test('a session that makes the mistake after it was first counted becomes a hit', () => {
  const [session] = seen(0, 1, 'text', 2);

  const [short, long] = [session, { ...session, isHit: true }].map((it) => ({
    observations: [it],
  }));

  expect([joinedCounts(short, long), joinedCounts(long, short)]).toMatchObject([long, long]);
});
