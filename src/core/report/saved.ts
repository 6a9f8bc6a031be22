import { paragraphs, section, sentences, table } from '../base/layout.ts';
import { groupBy } from '../base/lists.ts';
import { listed, plural } from '../base/text.ts';
import { type Period, sumOf } from '../effect/periods.ts';
import { type Avoided, type Saving, totalOf } from '../proposals/saved.ts';
import { inWords } from './comments.ts';
import { prose } from './quoting.ts';

const LISTED = 25;
const CHARTED = 3;
const OUTCOMES = {
  fixed: 'helped',
  better: 'helped',
  'no better': 'did not help',
  worse: 'made it worse',
  'too early': 'too early to tell',
  'taken back': 'taken back',
};
const SOURCES = { sessions: '', ci: ' (CI changes)', reviews: ' (reviewed pull requests)' };
const CAVEAT =
  'Before and after count the sessions with the mistake, of those that could have made it. Other things changed too, so this is no proof.';

/** The answer to "did it help?", with which the dashboard and `status` open. */
export function savedText(savings: Saving[], title = 'Did it help?'): string {
  if (savings.length === 0) return 'No change has been merged yet, so there is no saving to show.';
  const rows = savings
    .slice(-LISTED)
    .map((it) => [
      sentences(it.number !== undefined && `#${it.number}`, prose(it.title)) + SOURCES[it.sources],
      inWords(it.before),
      inWords(it.after),
      [it.outcome, ...it.harms].join('; '),
      avoidedInWords(it.avoided),
      it.tokens.toLocaleString('en-US'),
    ]);
  const charted = savings.filter(({ number, before, after }) => number && before.of && after.of);
  const text = paragraphs(
    savedInShort(savings),
    table(['Change', 'Before', 'After', 'Effect', 'Avoided (estimate)', 'Tokens'], rows),
    savings.length > LISTED && `And ${plural(savings.length - LISTED, 'older change')}.`,
    CAVEAT,
    ...charted.slice(-CHARTED).map(chartOf),
  );
  return section(title, text);
}

export function savedAcross(all: { repository: string; savings: Saving[] }[]): string {
  if (all.length === 0) return savedText([]);
  return paragraphs(
    section('All repositories', savedInShort(all.flatMap(({ savings }) => savings))),
    ...all.map(({ repository, savings }) => savedText(savings, repository)),
  );
}

function savedInShort(savings: Saving[]): string {
  const { avoided, tokens } = totalOf(savings);
  const counts = [...groupBy(savings, ({ outcome }) => OUTCOMES[outcome])].map(
    ([words, { length }]) => `${length} ${words}`,
  );
  const harmful = savings.filter(({ harms }) => harms.length > 0).length;
  const cost = `${plural(tokens, 'token')} of instructions`;
  return sentences(
    `**${plural(savings.length, 'merged change')}: ${counts.join(', ')}.**`,
    harmful > 0 && `**${harmful} with a warning.**`,
    avoided.repeats
      ? `An estimate: ${avoidedInWords(avoided)} avoided, for ${cost}.`
      : `No saving is claimed.${tokens > 0 ? ` The cost so far is an estimated ${cost}.` : ''}`,
  );
}

function avoidedInWords(avoided: Avoided): string {
  const nouns = ['repeat', 'call', 'minute', 'correction'] as const;
  return listed(
    nouns.flatMap((it) => (avoided[`${it}s`] ? plural(avoided[`${it}s`] ?? 0, it) : [])),
  );
}

/** Mermaid has no vertical rule, so pale bars shade the time after the merge. */
function chartOf({ number, mergedAt, periods }: Saving): string {
  const day = (time: string): string => time.slice(5, 10);
  // A session on an old branch counts as before, even if it started after the merge.
  const early = periods.flatMap((it) =>
    it.before ? { ...it, to: it.to < mergedAt ? it.to : mergedAt } : [],
  );
  const [before, after] = [
    joined(early, 3),
    joined(
      periods.filter((it) => it.after),
      5,
    ),
  ];
  const labels = [...before.map(({ to }) => `to ${day(to)}`), ...after.map(({ to }) => day(to))];
  const rates = [
    ...before.map((it) => it.hitsBefore / it.before),
    ...after.map((it) => it.hitsAfter / it.after),
  ];
  return [
    '```mermaid',
    '%%{init: {"xyChart": {"height": 260}, "themeVariables": {"xyChart": {"plotColorPalette": "#8b949e33, #4c8bf5"}}}}%%',
    'xychart-beta',
    `  title "PR ${number}, shaded from its merge on ${mergedAt.slice(0, 10)}"`,
    `  x-axis ["${labels.join('", "')}"]`,
    '  y-axis "% with the mistake" 0 --> 100',
    `  bar [${labels.map((_label, index) => (index < before.length ? 0 : 100)).join(', ')}]`,
    `  line [${rates.map((rate) => Math.round(100 * rate)).join(', ')}]`,
    '```',
  ].join('\n');
}

/** At most `most` periods, of which no two end on one day: Mermaid draws equal labels as one. */
function joined(periods: Period[], most: number): Period[] {
  const days = [...groupBy(periods, ({ to }) => to.slice(0, 10)).values()];
  const parts = groupBy(days, (it) => Math.floor((days.indexOf(it) * most) / days.length));
  return [...parts.values()].map((part) => sumOf(part.flat()));
}
