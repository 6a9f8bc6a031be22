import { listed, plural } from '../base/text.ts';
import { costOf } from '../effect/cost.ts';
import type { Occurrence } from '../record/occurrence.ts';

/** What a mistake has cost, as far as transcripts measure it. Empty if they measure nothing. */
export function costSoFar(occurrences: Occurrence[]): string {
  const { calls, ms, messages, comments } = costOf(occurrences);
  const parts = [
    calls > 0 && plural(calls, 'wasted call'),
    ms >= 60_000 && `${plural(Math.round(ms / 60_000), 'minute')} in failed calls`,
    messages > 0 && `${plural(messages, 'message')} from ${messages > 1 ? 'people' : 'a person'}`,
    comments > 0 && plural(comments, 'review comment'),
  ].filter((it) => it !== false);
  return parts.length > 0 ? `**Cost so far: ${listed(parts)}.**` : '';
}
