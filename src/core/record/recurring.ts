import { uniq } from 'es-toolkit';
import { commonest, compareText, groupBy, type NonEmpty, remembering } from '../base/lists.ts';
import { oneLine } from '../base/text.ts';
import { errorKind, errorLines } from '../sessions/error-lines.ts';
import { type CallOccurrence, type CiOccurrence, countSources } from './occurrence.ts';

// Code only sorts failures by a line of output that recurs. It says nothing of their cause.

const LONGEST_PATTERN = 70;
const MOST_GROUPS = 200;
/** What differs from one occurrence to the next: a quoted text, a path or file's name, a number or id. */
const VARYING = /(?<!\p{L})(["'`‘„“]).*?["'`’“”]|\S*[/\\]\S*|\S+\.\w{1,5}\b|[\w.-]*\d[\w.-]*/gu;

/** `python3`, `k9s` */
const NAME_WITH_DIGIT = /^[a-z]+\d[a-z]*$/;

type Failure = CallOccurrence | CiOccurrence;

/** Failures whose output has the same line. `pattern` is that line, with `*` for what varies. */
export type Recurring = { pattern: string; occurrences: NonEmpty<Failure> };

/** A line of output as a sign would have it. Empty if too little of it is left to tell it from others. */
export function patternOf(line: string): string {
  const masked = oneLine(line)
    .toLowerCase()
    .replace(VARYING, (it) => (NAME_WITH_DIGIT.test(it) ? it : '*'));
  const pattern = masked.replace(/[^\p{L}]*\*[^\p{L}]*/gu, '*').slice(0, LONGEST_PATTERN);
  const isTelling = /\p{L}{2}\P{L}+\p{L}{2}|\p{L}{10}|\p{Lo}{3}/u.test(pattern);
  return isTelling ? pattern.replace(/^\*|[* ]$/g, '').toWellFormed() : '';
}

/** The commonest of some lines with one pattern, with `…` for each part that not all of them have. */
export function sharedLine(lines: string[]): string {
  const ifShared = (part: string): string => (lines.every((it) => it.includes(part)) ? part : '…');
  return (commonest(lines) ?? '').replace(VARYING, ifShared);
}

/** The commonest first. A failure can be in several, but no group mostly repeats an earlier one. */
export function recurringIn(failures: Failure[]): Recurring[] {
  const knownPattern = remembering(patternOf);
  const lines = failures.flatMap((occurrence) =>
    uniq(linesOf(occurrence).map(knownPattern)).map((pattern) => ({ pattern, occurrence })),
  );
  const groups = [...groupBy(lines, (it) => `${it.occurrence.kind} ${it.pattern}`).values()]
    .filter((same) => same.length > 1 && same[0].pattern)
    .map((same) => {
      const occurrences = same.map(({ occurrence }) => occurrence) as Recurring['occurrences'];
      const [{ pattern }] = same;
      const quoted = occurrences.filter(({ quote }) => knownPattern(quote) === pattern).length;
      return { pattern, occurrences, sources: countSources(occurrences), quoted };
    })
    .sort(
      (a, b) => b.sources - a.sources || b.quoted - a.quoted || compareText(a.pattern, b.pattern),
    );

  const shown = new Set<Failure>();
  const distinct = groups.filter(({ occurrences }) => {
    const isNew = occurrences.filter((it) => !shown.has(it)).length * 3 > occurrences.length;
    if (isNew) for (const it of occurrences) shown.add(it);
    return isNew;
  });
  return distinct.slice(0, MOST_GROUPS);
}

function linesOf(occurrence: Failure): string[] {
  if (occurrence.kind === 'ci') return [occurrence.quote];
  const { output } = occurrence.call;
  // A closing tally is the same whatever went wrong.
  const errors = errorLines(output).filter((it) => errorKind(it) !== 'summary');
  return output ? [occurrence.quote, ...errors] : [];
}
