import { compact, partition } from 'es-toolkit';
import { commonest } from '../base/lists.ts';
import { plural } from '../base/text.ts';
import { type Counts, type Observation, sumOf, weeksOf } from './counts.ts';

// The test is repeated after every session. test/bench/effect.mjs shows how often it then errs.
const SIGNIFICANT = 0.025;
const FEWEST_SINCE = 8;
/** How many of the newest sources show how things stand now. */
const RECENT = 10;

export type Tally = { hits: number; of: number };

/** `too early` stands for no verdict, and only JSON shows it. */
export type Outcome = 'fixed' | 'better' | 'no better' | 'worse' | 'too early';

/** A weakness's rate before and after its change was merged. */
export type Effect = Record<'before' | 'after', Tally> & {
  outcome: Outcome;
  /** How many sources count as `after` on the strength of their start time alone. */
  byTime: number;
  /** Says that the advised command does not work. */
  cureFault?: string;
  /** What else changed, and may explain the counts. */
  notes?: string[];
};

export function effectOf(counts: Counts, threshold: number): Effect {
  const { observations = [] } = counts;
  const sum = sumOf(weeksOf(counts));
  const before = { hits: sum.hitsBefore, of: sum.before };
  const after = { hits: sum.hitsAfter, of: sum.after };
  const cureFault = cureFaultIn(observations, threshold);
  const outcome = cureFault ? 'no better' : outcomeOf(before, after);
  return { outcome, before, after, byTime: sum.byTime, cureFault, notes: notesOn(observations) };
}

/** A good command fails too, as a test does. A bad one hardly ever gets to work, or fails where the old one works. */
function cureFaultIn(all: Observation[], threshold: number): string | undefined {
  const tries = all.filter((it) => it.had !== 'no' && (it.hasCureFailed || it.hasCureWorked));
  const recent = tries.slice(-RECENT);
  const { hits, of } = tallyOf(recent, (it) => !it.hasCureWorked);
  const misled = recent.filter((it) => !it.hasCureWorked && it.hasOldWorked).length;
  if (hits < Math.max(threshold, 0.75 * of) && misled < threshold) return undefined;
  return `the command that it advises failed in ${hits} of the last ${of} sessions that ran it`;
}

function notesOn(observations: Observation[]): string[] {
  const known = observations.filter(({ isExposed, agent }) => isExposed && agent);
  const [earlier, later] = partition(known, ({ had }) => had === 'no');
  const usual = commonest(later.flatMap(({ agent }) => agent ?? []));
  const before = tallyOf(earlier, ({ agent }) => agent === usual);
  const after = tallyOf(later, ({ agent }) => agent === usual);
  const memorised = observations.filter(({ hasMemorised }) => hasMemorised).length;
  return compact([
    before.of > 0 &&
      rateOf(after) - rateOf(before) >= 1 / 2 &&
      `the agent or its model changed too: one ran ${inWords(before)} sessions before, and ${inWords(after)} since`,
    memorised > 0 &&
      `an agent wrote to its own memory after the mistake in ${plural(memorised, 'session')}, and may have learnt it there`,
  ]);
}

/** How many of the sources that had a change made the mistake: lately, if it was fixed. */
export function recurrencesIn(since: Partial<Observation>[], { outcome, before }: Effect): number {
  const exposed = since.filter(({ isExposed }) => isExposed);
  if (outcome !== 'fixed') return exposed.filter(({ isHit }) => isHit).length;
  // In a busy repository, rare leftovers of a fixed weakness add up. They are no regression.
  const recent = tallyOf(exposed.slice(-RECENT), ({ isHit }) => isHit);
  return isRare(recent, before) ? 0 : recent.hits;
}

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

function isRare(after: Tally, before: Tally): boolean {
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
  return (logFactorials[n] ?? 0) - (logFactorials[k] ?? 0) - (logFactorials[n - k] ?? 0);
}
