import { commonest, compareText } from '../base/lists.ts';
import { SEVERITIES, type Severity } from '../base/severity.ts';
import type { Group } from '../causes/groups.ts';
import { failuresAmong } from '../findings/finding.ts';
import { wordingOf } from '../harness/files.ts';
import { splitCommand } from '../shell/segments.ts';
import { type Change, wait, type Weakness } from './weakness.ts';

const VERDICTS: Weakness['verdict'][] = ['change', 'tell', 'wait'];

// In wasted calls: a minute of waiting is worth one, and a person's attention five.
const CALLS_PER_MINUTE = 1;
const CALLS_PER_INTERVENTION = 5;
// One session that went badly must not outweigh a habit. A broken rule costs nothing that shows.
const PER_SESSION = { most: 10, least: 0.05 };

/** The middle one of its findings' severities, so that one dramatic session does not decide. */
export function severityOf({ findings }: Group): Severity {
  const sorted = SEVERITIES.flatMap((level) => findings.filter((it) => it.severity === level));
  return sorted[Math.floor((sorted.length - 1) / 2)]?.severity ?? 'minor';
}

export function wastedCalls({ findings }: Group): number {
  return findings.reduce(
    (sum, { cost }) =>
      sum +
      cost.calls +
      (cost.ms / 60_000) * CALLS_PER_MINUTE +
      cost.interventions * CALLS_PER_INTERVENTION,
    0,
  );
}

/** Best first. Of several changes that ask for the same command, only the best stays one. */
export function ranked(weaknesses: Weakness[]): Weakness[] {
  const kept: (Weakness & { change: Change })[] = [];
  const distinct = weaknesses.toSorted(byMerit).map((weakness): Weakness => {
    if (!weakness.change) return weakness;
    const { change } = weakness;
    // The model words each line alone, so two about one program may contradict each other.
    const program = change.isByModel && programOf(weakness);
    const first = kept.find(
      (it) => gistOf(it.change) === gistOf(change) || (program && programOf(it) === program),
    );
    if (!first) kept.push(weakness);
    const reason = `The change for ${first?.id} is about the same command, and goes first.`;
    return first ? { ...weakness, change: undefined, ...wait('slight', reason) } : weakness;
  });
  return distinct.sort(byMerit);
}

/** The program that most often fails in a group of failures, without its version. */
function programOf({ findings }: Group): string | undefined {
  const programs = failuresAmong(findings).map(
    ({ subject }) => splitCommand(subject)[0]?.program.replace(/[\d.]+$/, '') ?? '',
  );
  return programs.length * 2 > findings.length ? commonest(programs) : undefined;
}

/** The line that a change mends, or else its headline without flags: "run `cargo fmt`". */
function gistOf({ edit, headline }: Change): string {
  if (edit.kind === 'amend') return `${edit.path}:${edit.line}`;
  return /^run `[^`]+?(?= -|`)(?=.* (?:before|the root)\b)/.exec(headline)?.[0] ?? wordingOf(edit);
}

/** What can be prevented, then what is serious, then what costs most. Routine comes last. */
function byMerit(a: Weakness, b: Weakness): number {
  return (
    VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict) ||
    Number(a.change?.isUnreviewed ?? false) - Number(b.change?.isUnreviewed ?? false) ||
    Number(a.state === 'routine') - Number(b.state === 'routine') ||
    Number(a.sources < 2) - Number(b.sources < 2) ||
    SEVERITIES.indexOf(severityOf(a)) - SEVERITIES.indexOf(severityOf(b)) ||
    worthOf(b) - worthOf(a) ||
    compareText(a.id, b.id)
  );
}

/** The cost that a change would prevent. Mending the line at fault is surer than adding one, and the model's line is less sure. */
function worthOf(weakness: Weakness): number {
  const { sources, change } = weakness;
  const perSession = Math.min(
    Math.max(wastedCalls(weakness) / sources, PER_SESSION.least),
    PER_SESSION.most,
  );
  return (
    sources *
    Math.sqrt(perSession) *
    (change?.isByModel ? 0.5 : change?.edit.kind === 'amend' ? 2 : 1)
  );
}
