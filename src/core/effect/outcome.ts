import { chanceOfGap, rateOf, type Tally } from './statistics.ts';

// The test is repeated after every session. test/bench/effect.mjs shows how often it then errs.
const SIGNIFICANT = 0.025;
const FEWEST_SINCE = 8;

/** `too early` stands for no verdict, and only JSON shows it. */
export type Outcome = 'fixed' | 'better' | 'no better' | 'worse' | 'too early';

export function outcomeOf(before: Tally, after: Tally): Outcome {
  const isAbove = (high: Tally, low: Tally): boolean => chanceOfGap(high, low) < SIGNIFICANT;
  if (before.hits === 0 || after.of < FEWEST_SINCE) return 'too early';
  if (rateOf(after) < 0.75 * rateOf(before)) {
    if (!isAbove(offPeak(before), after)) return 'too early';
    return isRare(after, before) ? 'fixed' : 'better';
  }
  if (isAbove(after, before)) return 'worse';
  // A line that halves a mistake is worth keeping, so "no better" has to rule that out.
  return isAbove(after, { hits: before.hits, of: 2 * before.of }) ? 'no better' : 'too early';
}

/** A weakness is proposed at a peak, and the more sessions it took, the more of that is luck. */
export function offPeak({ hits, of }: Tally): Tally {
  return { hits: Math.max(hits - Math.min(Math.floor(of / 10), 2), 0), of };
}

export function isRare(after: Tally, before: Tally): boolean {
  return 3 * after.hits * before.of <= before.hits * after.of;
}
