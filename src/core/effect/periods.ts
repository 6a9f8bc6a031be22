import { z } from 'zod';
import { compareText, groupBy } from '../base/lists.ts';
import { DAY_MS } from '../base/time.ts';
import type { Observation } from './observe.ts';

const MOST_PERIODS = 16;

const count = z.int().nonnegative();
const countsSchema = z.object({
  /** The sources that could have made the mistake, and those that did. */
  before: count,
  hitsBefore: count,
  after: count,
  hitsAfter: count,
  byTime: count,
  /** The sources that had the change, also those that had no use for it. */
  loaded: count,
  /** Those that its hook stopped. */
  stopped: count,
});
const COUNTS = countsSchema.keyof().options;
export const periodSchema = countsSchema.extend({ from: z.string(), to: z.string() });

/** The sum of the observations that started from one time to another. A few fit in a marker. */
export type Period = z.infer<typeof periodSchema>;

export function isWithin(startedAt: string, { from, to }: Period): boolean {
  return from <= startedAt && startedAt <= to;
}

/**
 * Adds observations to the periods, oldest first. A period has no ids, so nothing is ever added
 * inside one, which might count it twice. It is counted anew if the observations show all it had.
 */
export function folded(periods: Period[], observations: Observation[]): Period[] {
  const singles = observations.map(periodOf);
  const kept = periods.filter((period) => {
    const seen = sumOf(singles.filter(({ to }) => isWithin(to, period)));
    return COUNTS.some((name) => seen[name] < period[name]);
  });
  const all = [...kept, ...singles.filter(({ to }) => !kept.some((it) => isWithin(to, it)))]
    .filter(({ before, loaded }) => before + loaded > 0)
    .sort((a, b) => compareText(a.to, b.to));
  for (let span = DAY_MS; ; span *= 2) {
    const groups = groupBy(all, ({ to }) => Math.floor(Date.parse(to) / span));
    if (groups.size <= MOST_PERIODS) return [...groups.values()].map(sumOf);
  }
}

/** Two writers' periods. Where they overlap, the one that counted more stands. */
export function joinedPeriods(a: Period[], b: Period[]): Period[] {
  const size = (it: Period): number => COUNTS.reduce((sum, name) => sum + it[name], 0);
  const textOf = (it: Period): string => [it.from, it.to, ...COUNTS.map((name) => it[name])].join();
  const kept: Period[] = [];
  for (const it of [...a, ...b].sort(
    (x, y) => size(y) - size(x) || compareText(textOf(x), textOf(y)),
  ))
    if (!kept.some(({ from, to }) => from <= it.to && it.from <= to)) kept.push(it);
  return folded(kept, []);
}

/** The periods must be in order. */
export function sumOf(periods: Partial<Period>[]): Period {
  const sums = COUNTS.map((name) => [name, periods.reduce((sum, it) => sum + (it[name] ?? 0), 0)]);
  const [from, to] = [periods[0]?.from ?? '', periods.at(-1)?.to ?? ''];
  return { from, to, ...(Object.fromEntries(sums) as z.infer<typeof countsSchema>) };
}

function periodOf({ startedAt, had, isExposed, isHit, wasRefused }: Observation): Period {
  const [of, hits] = [Number(isExposed), Number(isExposed && isHit)];
  const counts =
    had === 'no'
      ? { before: of, hitsBefore: hits }
      : { after: of, hitsAfter: hits, loaded: 1, byTime: had === 'time' ? of : 0 };
  return sumOf([{ from: startedAt, to: startedAt, stopped: wasRefused ? 1 : 0, ...counts }]);
}
