import { countSources, failuresAmong, type Finding, reviewOf } from '../findings/finding.ts';

// A call's time includes any wait for its approval, which shows as a time far above the usual.
const MOST_TIMES_MEDIAN = 10;

/** What a mistake has cost in so many sources, as far as they measure it. */
export type MistakeCost = Record<'sources' | 'calls' | 'ms' | 'messages' | 'comments', number>;

export function costOf(findings: Finding[]): MistakeCost {
  const calls = findings.reduce((sum, { cost }) => sum + cost.calls, 0);
  const times = failuresAmong(findings)
    .filter(({ symptom, cost }) => symptom !== 'denial' && cost.ms > 0)
    .map(({ cost }) => cost.ms)
    .sort((a, b) => a - b);
  const median = times[Math.floor((times.length - 1) / 2)] ?? 0;
  const ms = times.filter((it) => it <= median * MOST_TIMES_MEDIAN).reduce((a, b) => a + b, 0);
  // Other findings have interventions only as a weight for ranking.
  const comments = findings.filter(reviewOf).length;
  const messages =
    findings.filter(
      ({ foundBy, speaker, cost }) =>
        speaker === 'person' || (foundBy === 'failure' && cost.interventions > 0),
    ).length - comments;
  return { sources: countSources(findings), calls, ms, messages, comments };
}
