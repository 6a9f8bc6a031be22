import { chanceOfGap, intervalOf, rateOf, type Tally } from './statistics.ts';

// Strict, because the test is repeated after every session. See test/bench/effect.mjs.
const SIGNIFICANT = 0.01;
const FIXED_BELOW = 1 / 3;
const NO_BETTER_FROM = 2 / 3;

export type Outcome = 'fixed' | 'no better' | 'worse' | 'too early';

export function outcomeOf(before: Tally, after: Tally, threshold: number): Outcome {
  if (before.hits === 0 || after.of === 0) return 'too early';
  const left = rateOf(after) / rateOf(before);
  // A weakness is proposed at its peak, so discount the hit that took it over the threshold.
  const unpicked = { hits: before.hits - 1, of: before.of - 1 };
  if (isRare(rateOf(after), before) && chanceOfGap(unpicked, after) < SIGNIFICANT) return 'fixed';
  const mayYetBeFixed = isRare(intervalOf(after)[0], before);
  if (after.hits < threshold || left < NO_BETTER_FROM || mayYetBeFixed) return 'too early';
  return hasRisen(before, after) ? 'worse' : 'no better';
}

export function isRare(rate: number, before: Tally): boolean {
  return rate <= FIXED_BELOW * rateOf(before);
}

export function hasRisen(before: Tally, after: Tally): boolean {
  return chanceOfGap(after, before) < SIGNIFICANT;
}
