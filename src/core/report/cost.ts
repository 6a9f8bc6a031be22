import { listed, plural } from '../base/text.ts';
import { failuresAmong, type Finding, reviewOf } from '../findings/finding.ts';

// A call's time includes any wait for its approval, which shows as a time far above the usual.
const MOST_TIMES_MEDIAN = 10;

/** What a mistake has cost, as far as transcripts measure it. Empty if they measure nothing. */
export function costSoFar(findings: Finding[]): string {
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
  const parts = [
    calls > 0 && plural(calls, 'wasted call'),
    ms >= 60_000 && `${plural(Math.round(ms / 60_000), 'minute')} in failed calls`,
    messages > 0 && `${plural(messages, 'message')} from ${messages > 1 ? 'people' : 'a person'}`,
    comments > 0 && plural(comments, 'review comment'),
  ].filter((it) => it !== false);
  return parts.length > 0 ? `**Cost so far: ${listed(parts)}.**` : '';
}
