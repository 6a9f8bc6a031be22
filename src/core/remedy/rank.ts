import { compareText } from '../base/lists.ts';
import { SEVERITIES, type Severity } from '../base/severity.ts';
import type { Group } from '../causes/groups.ts';
import type { Weakness } from './weakness.ts';

const VERDICTS: Weakness['verdict'][] = ['change', 'tell', 'wait'];

// In wasted calls: a minute of waiting is worth one, and a person's attention five.
const CALLS_PER_MINUTE = 1;
const CALLS_PER_INTERVENTION = 5;
// One session that went badly must not outweigh a habit.
const MOST_PER_SESSION = 10;

/** The middle one of its findings' severities, so that one dramatic session does not decide. */
export function severityOf({ findings }: Group): Severity {
  const sorted = SEVERITIES.flatMap((level) => findings.filter((it) => it.severity === level));
  return sorted[Math.floor((sorted.length - 1) / 2)]?.severity ?? 'minor';
}

/** Best first: what can be prevented, then what is serious, then what costs most. */
export function byMerit(a: Weakness, b: Weakness): number {
  return (
    VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict) ||
    SEVERITIES.indexOf(severityOf(a)) - SEVERITIES.indexOf(severityOf(b)) ||
    worthOf(b) - worthOf(a) ||
    compareText(a.id, b.id)
  );
}

/** The cost that a change would prevent. Mending the line at fault is surer than adding one. */
function worthOf({ findings, sources, change }: Weakness): number {
  const total = findings.reduce(
    (sum, { cost }) =>
      sum +
      cost.calls +
      (cost.ms / 60_000) * CALLS_PER_MINUTE +
      cost.interventions * CALLS_PER_INTERVENTION,
    0,
  );
  const perSession = Math.min(Math.max(total / sources, 1), MOST_PER_SESSION);
  return sources * Math.sqrt(perSession) * (change?.edit.kind === 'amend' ? 2 : 1);
}
