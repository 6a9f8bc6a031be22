import { bullets, paragraphs, section, sentences, table } from '../base/layout.ts';
import { groupBy } from '../base/lists.ts';
import { listed, plural } from '../base/text.ts';
import { weekOf } from '../base/time.ts';
import { sumOf } from '../effect/counts.ts';
import { inWords } from '../effect/statistics.ts';
import { type Avoided, type Saving, totalOf } from '../proposals/saved.ts';
import { prose } from './quoting.ts';

const LISTED = 25;
const CHARTED = 3;
const [WEEKS_BEFORE, WEEKS_SINCE] = [4, 12];
const BARS = '▁▂▃▄▅▆▇█';
const OUTCOMES = {
  fixed: 'helped',
  better: 'helped',
  'no better': 'did not help',
  worse: 'made it worse',
  'too early': 'being counted',
  'taken back': 'taken back',
};
const SOURCES = { sessions: '', ci: ' (CI changes)', reviews: ' (reviewed pull requests)' };
const CAVEAT =
  'The counts are sessions with the mistake, of those that could have shown it. They are no proof of a cause.';

/** The answer to "did it help?", with which the dashboard and `status` open. */
export function savedText(savings: Saving[], title = 'Did it help?'): string {
  if (savings.length === 0) return 'No change against a mistake has been merged yet.';
  const shown = savings.slice(-LISTED);
  const rows = shown.map((it) => [
    sentences(it.number !== undefined && `#${it.number}`, prose(it.title)) + SOURCES[it.sources],
    inWords(it.before),
    inWords(it.after),
    it.harms.join('; ') || verdictOn(it),
    avoidedInWords(it.avoided),
    it.tokens.toLocaleString('en-US'),
    sparklineOf(it),
  ]);
  const notes = shown.flatMap(({ number, title: name, notes: own = [] }) =>
    own.map((note) => `${number ? `#${number}` : prose(name)}: ${note}.`),
  );
  const charted = savings.filter(({ number, before, after }) => number && before.of && after.of);
  const text = paragraphs(
    savedInShort(savings),
    table(
      ['Change', 'Before', 'Since', 'Verdict', 'Avoided (estimate)', 'Tokens', 'By week'],
      rows,
    ),
    bullets(notes),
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

/** "Fixed" is a weakness's state, which only a pull request gives it. */
function verdictOn({ number, outcome }: Saving): string {
  if (outcome === 'too early') return '';
  return number === undefined ? OUTCOMES[outcome] : outcome;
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

type Week = { monday: string; rate: number };

/** The newest weeks that have counts, on each side of the merge. Its own week can be on both. */
function ratesOf({ periods, mergedAt }: Saving): [before: Week[], since: Week[]] {
  const side = (of: 'before' | 'after', hits: 'hitsBefore' | 'hitsAfter'): Week[] => {
    // A session on an old branch counts as before, even if it started after the merge.
    const weeks = groupBy(
      periods.filter((it) => it[of]),
      ({ to }) => weekOf(of === 'before' && to > mergedAt ? mergedAt : to),
    );
    return [...weeks].map(([monday, own]) => ({ monday, rate: sumOf(own)[hits] / sumOf(own)[of] }));
  };
  return [
    side('before', 'hitsBefore').slice(-WEEKS_BEFORE),
    side('after', 'hitsAfter').slice(-WEEKS_SINCE),
  ];
}

/** Such as `▆█┊▂▁▁`, with the merge at the dots. Only a week with no mistake gets the lowest bar. */
function sparklineOf(saving: Saving): string {
  const sides = ratesOf(saving);
  const highest = Math.max(...sides.flat().map(({ rate }) => rate)) || 1;
  const bar = ({ rate }: Week): string =>
    BARS.charAt(Math.ceil((rate / highest) * (BARS.length - 1)));
  return sides.map((weeks) => weeks.map(bar).join('')).join('┊');
}

/** Mermaid has no vertical rule, so pale bars shade the time after the merge. */
function chartOf(saving: Saving): string {
  const { number, mergedAt } = saving;
  const [before, since] = ratesOf(saving);
  // Mermaid draws equal labels as one.
  const labels = [
    ...before.map(({ monday }) => monday.slice(5)),
    ...since.map(
      ({ monday }) => monday.slice(5) + (before.some((it) => it.monday === monday) ? '+' : ''),
    ),
  ];
  const rates = [...before, ...since].map(({ rate }) => rate);
  return [
    '```mermaid',
    '%%{init: {"xyChart": {"height": 260}, "themeVariables": {"xyChart": {"plotColorPalette": "#8b949e33, #4c8bf5"}}}}%%',
    'xychart-beta',
    `  title "PR ${number} by week, shaded from its merge on ${mergedAt.slice(0, 10)}"`,
    `  x-axis ["${labels.join('", "')}"]`,
    '  y-axis "% with the mistake" 0 --> 100',
    `  bar [${labels.map((_label, index) => (index < before.length ? 0 : 100)).join(', ')}]`,
    `  line [${rates.map((rate) => Math.round(100 * rate)).join(', ')}]`,
    '```',
  ].join('\n');
}
