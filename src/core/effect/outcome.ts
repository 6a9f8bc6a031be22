import { chanceOfGap, intervalOf, rateOf, type Tally } from './statistics.ts';

// Strict, because the test is repeated after every session. See test/bench/effect.mjs.
const SIGNIFICANT = 0.01;
const FIXED_BELOW = 1 / 3;
/** A line that halves a mistake is worth keeping, so "no better" has to rule that out. */
const WORTHWHILE = 1 / 2;
const NO_BETTER_FROM = 3 / 4;
// The interval is too narrow for a short run of bad luck.
const FEWEST_FOR_NO_BETTER = 8;

export type Outcome = 'fixed' | 'better' | 'no better' | 'worse' | 'too early';

export function outcomeOf(before: Tally, after: Tally, threshold: number): Outcome {
  if (before.hits === 0 || after.of === 0) return 'too early';
  if (looksBetter(before, after)) {
    if (chanceOfGap(offPeak(before), after) >= SIGNIFICANT) return 'too early';
    return isRare(rateOf(after), before) ? 'fixed' : 'better';
  }
  if (after.hits < threshold) return 'too early';
  if (hasRisen(before, after)) return 'worse';
  const isRuledOut = intervalOf(after)[0] > WORTHWHILE * intervalOf(before)[1];
  return isRuledOut && after.of >= FEWEST_FOR_NO_BETTER ? 'no better' : 'too early';
}

/** Whether the rates alone, however few their sources, are what an outcome says. */
export function leansTo(outcome: Outcome, before: Tally, after: Tally): boolean {
  if (outcome === 'fixed') return isRare(rateOf(after), before);
  if (outcome === 'worse') return rateOf(after) > rateOf(before);
  return looksBetter(before, after) === (outcome === 'better');
}

function looksBetter(before: Tally, after: Tally): boolean {
  return rateOf(after) < NO_BETTER_FROM * rateOf(before);
}

/** A weakness is proposed at its peak, so discount the hit that took it over the threshold. */
export function offPeak({ hits, of }: Tally): Tally {
  return { hits: hits - 1, of: of - 1 };
}

export function isRare(rate: number, before: Tally): boolean {
  return rate <= FIXED_BELOW * rateOf(before);
}

export function hasRisen(before: Tally, after: Tally): boolean {
  return chanceOfGap(after, before) < SIGNIFICANT;
}
