import { countBy } from 'es-toolkit';
import { bullets, paragraphs, section, sentences, table } from '../base/layout.ts';
import { groupBy } from '../base/lists.ts';
import { listed, plural, withCommas } from '../base/text.ts';
import { weekOf } from '../base/time.ts';
import { type Effect, inWords, sumOf } from '../effect/outcome.ts';
import { type Avoided, type Saving, totalOf } from '../effect/savings.ts';
import type { SourceKind } from '../effect/sources.ts';
import { LISTED } from './account.ts';
import { prose } from './quoting.ts';

const CHARTED = 3;
const [WEEKS_BEFORE, WEEKS_SINCE] = [4, 12];
const NOUNS = ['repeat', 'call', 'minute', 'correction'] as const;
const BARS = '▁▂▃▄▅▆▇█';
const HEADER = ['Change', 'Before', 'Since', 'Verdict', 'Avoided (estimate)', 'Tokens', 'By week'];
const OUTCOMES = {
  fixed: 'helped',
  better: 'helped',
  'no better': 'did not help',
  worse: 'made it worse',
  'too early': 'being counted',
  'taken back': 'taken back',
};
const HEADLINES = {
  fixed: '**Fixed.** The mistake has become much rarer since this was merged.',
  better: '**Better.** The mistake has become rarer since this was merged, but it still happens.',
  'no better': '**No better.** The mistake has gone on since this was merged.',
  worse: '**Worse.** The mistake has become more frequent since this was merged.',
  'too early': '',
};
const SOURCES = { sessions: 'Sessions', ci: 'Changes', reviews: 'Reviewed pull requests' };
const ASIDES = { sessions: '', ci: '(CI changes)', reviews: '(reviewed pull requests)' };

/** The report on a merged pull request. `isLocal`: each machine adds only its own sessions. */
export function effectComment(effect: Effect, kind: SourceKind, isLocal?: boolean): string {
  const { outcome, before, after, byTime, cureFault, notes = [] } = effect;
  return paragraphs(
    cureFault ? `**Its advice fails.** Since this was merged, ${cureFault}.` : HEADLINES[outcome],
    `${SOURCES[kind]} with the mistake, of those that could have shown it. **Before: ${inWords(before)}; since: ${inWords(after)}.**`,
    sentences(
      ...notes.map((it) => `Note that ${it}.`),
      byTime > 0 &&
        `For ${byTime} of the ${after.of}, only the start time says that they had the change.`,
      isLocal && kind === 'sessions' && 'Only the sessions that `run` has read were counted.',
      'This is no proof of a cause. The dashboard goes on counting.',
    ),
  );
}

/** The answer to "did it help?", on the dashboard and in `status`. */
export function savedText(savings: Saving[], title = 'Did it help?'): string {
  if (savings.length === 0) return 'No change against a mistake has been merged yet.';
  const shown = savings.slice(-LISTED);
  const notes = shown.flatMap((it) =>
    (it.notes ?? []).map((note) => `${it.number ? `#${it.number}` : prose(it.title)}: ${note}.`),
  );
  const charted = savings.filter(({ number, before, after }) => number && before.of && after.of);
  const text = paragraphs(
    savedInShort(savings),
    table(HEADER, shown.map(cellsOf)),
    bullets(notes),
    savings.length > LISTED && `And ${plural(savings.length - LISTED, 'older change')}.`,
    'The counts are sessions with the mistake, of those that could have shown it. They are no proof of a cause.',
    ...charted.slice(-CHARTED).map(chartOf),
  );
  return section(title, text);
}

export function savedAcross(all: { repository: string; savings: Saving[] }[]): string {
  if (all.length === 0) return savedText([]);
  const total = section('All repositories', savedInShort(all.flatMap(({ savings }) => savings)));
  return paragraphs(total, ...all.map(({ repository, savings }) => savedText(savings, repository)));
}

function cellsOf(it: Saving): string[] {
  // "Fixed" is a weakness's state, which only a pull request gives it.
  const verdict = it.number ? it.outcome : OUTCOMES[it.outcome];
  return [
    sentences(it.number !== undefined && `#${it.number}`, prose(it.title), ASIDES[it.sources]),
    inWords(it.before),
    inWords(it.after),
    it.harms.join('; ') || (it.outcome === 'too early' ? '' : verdict),
    avoidedInWords(it.avoided),
    withCommas(it.tokens),
    sparklineOf(it),
  ];
}

function savedInShort(savings: Saving[]): string {
  const { avoided, tokens } = totalOf(savings);
  const counts = Object.entries(countBy(savings, ({ outcome }) => OUTCOMES[outcome]));
  const harmful = savings.filter(({ harms }) => harms.length > 0).length;
  const cost = `${plural(tokens, 'token')} of instructions`;
  return sentences(
    `**${plural(savings.length, 'merged change')}: ${counts.map(([words, count]) => `${count} ${words}`).join(', ')}.**`,
    harmful > 0 && `**${harmful} with a warning.**`,
    avoided.repeats
      ? `An estimate: ${avoidedInWords(avoided)} avoided, for ${cost}.`
      : `No saving is claimed.${tokens > 0 ? ` The cost so far is an estimated ${cost}.` : ''}`,
  );
}

function avoidedInWords(avoided: Avoided): string {
  const nouns = NOUNS.filter((it) => avoided[`${it}s`]);
  return listed(nouns.map((it) => plural(avoided[`${it}s`] ?? 0, it)));
}

/** For each side of the merge, the rates of its newest weeks by their Mondays. The merge's week can be on both. */
function ratesOf({ periods, mergedAt }: Saving): Record<'before' | 'since', [string, number][]> {
  const side = (of: 'before' | 'after', hits: 'hitsBefore' | 'hitsAfter'): [string, number][] => {
    const counted = periods.filter((it) => it[of]);
    // A session on an old branch counts as before, even if it started after the merge.
    const weeks = groupBy(counted, ({ to }) =>
      weekOf(of === 'before' && to > mergedAt ? mergedAt : to),
    );
    return [...weeks].map(([monday, own]) => [monday.slice(5), sumOf(own)[hits] / sumOf(own)[of]]);
  };
  const before = side('before', 'hitsBefore').slice(-WEEKS_BEFORE);
  return { before, since: side('after', 'hitsAfter').slice(-WEEKS_SINCE) };
}

/** Such as `▆█┊▂▁▁`, with the merge at the dots. Only a week with no mistake gets the lowest bar. */
function sparklineOf(saving: Saving): string {
  const sides = Object.values(ratesOf(saving)).map((weeks) => weeks.map(([, rate]) => rate));
  const highest = Math.max(...sides.flat()) || 1;
  const bar = (rate: number): string =>
    BARS.charAt(Math.ceil((rate / highest) * (BARS.length - 1)));
  return sides.map((rates) => rates.map(bar).join('')).join('┊');
}

/** Mermaid has no vertical rule, so pale bars shade the time after the merge. It draws equal labels as one. */
function chartOf(saving: Saving): string {
  const { before, since } = ratesOf(saving);
  const weeks = [...before, ...since];
  const days = weeks.map(([day]) => day);
  const labels = days.map((day, index) => (days.indexOf(day) < index ? `${day}+` : day));
  const chart = `%%{init: {"xyChart": {"height": 260}, "themeVariables": {"xyChart": {"plotColorPalette": "#8b949e33, #4c8bf5"}}}}%%
xychart-beta
  title "PR ${saving.number} by week, shaded from its merge on ${saving.mergedAt.slice(0, 10)}"
  x-axis ["${labels.join('", "')}"]
  y-axis "% with the mistake" 0 --> 100
  bar [${weeks.map((_week, index) => (index < before.length ? 0 : 100)).join(', ')}]
  line [${weeks.map(([, rate]) => Math.round(100 * rate)).join(', ')}]`;
  return `\`\`\`mermaid\n${chart}\n\`\`\``;
}
