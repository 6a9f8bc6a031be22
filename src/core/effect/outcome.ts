// The test is repeated after every session. test/bench/effect.mjs shows how often it then errs.
const SIGNIFICANT = 0.025;
const FEWEST_SINCE = 8;

export type Tally = { hits: number; of: number };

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

export function tallyOf<T>(items: T[], isHit: (item: T) => unknown): Tally {
  return { hits: items.filter(isHit).length, of: items.length };
}

export function rateOf({ hits, of }: Tally): number {
  return of === 0 ? 0 : hits / of;
}

export function inWords({ hits, of }: Tally): string {
  return `${hits} of ${of}`;
}

/** Fisher's exact test, one-sided: how often chance alone puts `high` this far above `low`. */
export function chanceOfGap(high: Tally, low: Tally): number {
  const hits = high.hits + low.hits;
  const logWays = logChoose(high.of + low.of, hits);
  let chance = 0;
  for (let hit = high.hits; hit <= Math.min(high.of, hits); hit++)
    chance += Math.exp(logChoose(high.of, hit) + logChoose(low.of, hits - hit) - logWays);
  return chance;
}

const logFactorials = [0];

function logChoose(n: number, k: number): number {
  for (let next = logFactorials.length; next <= n; next++)
    logFactorials.push((logFactorials.at(-1) ?? 0) + Math.log(next));
  const [all = 0, chosen = 0, rest = 0] = [n, k, n - k].map((it) => logFactorials[it]);
  return all - chosen - rest;
}
