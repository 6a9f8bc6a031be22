import { SEVERITIES, type Severity } from '../critique/finding.ts';
import { compareText } from '../lists.ts';
import type { Weakness } from '../weakness.ts';
import type { Cluster } from './cluster.ts';

const VERDICTS: Weakness['verdict'][] = ['change', 'tell', 'wait'];

/** The middle one of its findings' severities, so that one dramatic session does not decide. */
function severityOf({ findings }: Cluster): Severity {
  const sorted = SEVERITIES.flatMap((level) => findings.filter((it) => it.severity === level));
  return sorted[Math.floor((sorted.length - 1) / 2)]?.severity ?? 'minor';
}

/** Best first: what can be prevented, then what is serious, then what is frequent. */
export function byMerit(a: Weakness, b: Weakness): number {
  return (
    VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict) ||
    SEVERITIES.indexOf(severityOf(a)) - SEVERITIES.indexOf(severityOf(b)) ||
    b.sources - a.sources ||
    compareText(a.id, b.id)
  );
}
