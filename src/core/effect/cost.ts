import {
  callsAmong,
  countSources,
  type Occurrence,
  reviewOf,
  wentWrong,
} from '../record/occurrence.ts';

// A call's time includes any wait for its approval, which shows as a time far above the usual.
const MOST_TIMES_MEDIAN = 10;

/** What a mistake has cost in so many sources, as far as they measure it. */
export type MistakeCost = Record<'sources' | 'calls' | 'ms' | 'messages' | 'comments', number>;

export function costOf(occurrences: Occurrence[]): MistakeCost {
  const failed = callsAmong(occurrences).filter(({ call }) => wentWrong(call));
  const times = failed
    .filter(({ call, ms }) => call.outcome !== 'denied' && ms > 0)
    .map(({ ms }) => ms)
    .sort((a, b) => a - b);
  const median = times[Math.floor((times.length - 1) / 2)] ?? 0;
  const ms = times.filter((it) => it <= median * MOST_TIMES_MEDIAN).reduce((a, b) => a + b, 0);
  const comments = occurrences.filter(reviewOf).length;
  const messages = occurrences.filter(({ speaker }) => speaker === 'person').length - comments;
  return { sources: countSources(occurrences), calls: failed.length, ms, messages, comments };
}
