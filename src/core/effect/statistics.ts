export type Tally = { hits: number; of: number };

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
  const [hits, all] = [high.hits + low.hits, high.of + low.of];
  let chance = 0;
  for (let taken = high.hits; taken <= Math.min(high.of, hits); taken++) {
    chance += Math.exp(
      logChoose(high.of, taken) + logChoose(low.of, hits - taken) - logChoose(all, hits),
    );
  }
  return chance;
}

const logFactorials = [0];

function logChoose(n: number, k: number): number {
  for (let next = logFactorials.length; next <= n; next++)
    logFactorials.push((logFactorials.at(-1) ?? 0) + Math.log(next));
  const [all = 0, chosen = 0, rest = 0] = [n, k, n - k].map((it) => logFactorials[it]);
  return all - chosen - rest;
}
