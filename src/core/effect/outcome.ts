import { compact, mapValues, partition, sumBy } from 'es-toolkit';
import { z } from 'zod';
import { commonest, compareText, groupBy } from '../base/lists.ts';
import { plural } from '../base/text.ts';
import { weekOf } from '../base/time.ts';

const MOST_OBSERVATIONS = 500;
const END_OF_DAY = 'T23:59:59.999Z';
/** How it is known that a source had the change, or that it had not. The surest comes first. */
const HAD = ['text', 'commit', 'no', 'time'] as const;

const flag = z.boolean().optional();
const observationSchema = z.object({
  id: z.string(),
  day: z.iso.date(),
  had: z.enum(HAD),
  /** It could have shown the mistake. */
  isExposed: flag,
  isHit: flag,
  wasRefused: flag,
  hasCureFailed: flag,
  hasCureWorked: flag,
  /** The command that the change advises against worked. */
  hasOldWorked: flag,
  hasMemorised: flag,
  /** A hash of the agent and its model. */
  agent: z.string().optional(),
});
const count = z.int().nonnegative();
const sumsSchema = z.object({
  /** The sources that could have shown the mistake, and those that did. */
  before: count,
  hitsBefore: count,
  after: count,
  hitsAfter: count,
  /** Those of `after` for which only their start time says so. */
  byTime: count,
  /** The sources that had the change, also those that had no use for it. */
  loaded: count,
  /** Those that its hook stopped. */
  stopped: count,
});
const periodSchema = sumsSchema.extend({ from: z.string(), to: z.iso.datetime({ offset: true }) });
export const countsSchema = z.object({
  observations: z.array(observationSchema).optional(),
  /** The sums of older observations, oldest first. They have no ids, so nothing is added to them. */
  periods: z.array(periodSchema).optional(),
});

/** What one source says about one merged change. It can be public, so `id` is a hash. */
export type Observation = z.infer<typeof observationSchema>;
export type Period = z.infer<typeof periodSchema>;
/** What has been counted for a merged change. It is stored with the proposal, and in its marker. */
export type Counts = z.infer<typeof countsSchema>;

export function summedUpTo({ periods }: Counts): string {
  return periods?.at(-1)?.to ?? '';
}

/** Each source once, whoever counted it and in whatever order. */
export function joinedCounts(a: Counts, b: Counts): Required<Counts> {
  const rank = (it: Counts): string => `${summedUpTo(it)} ${JSON.stringify(it.periods ?? [])}`;
  const { periods = [] } = rank(a) > rank(b) ? a : b;
  const both = [...(a.observations ?? []), ...(b.observations ?? [])];
  const all = [...groupBy(both, ({ id }) => id).values()]
    .map(joinedCopies)
    .filter(({ day }) => day + END_OF_DAY > summedUpTo({ periods }))
    .sort((x, y) => compareText(x.day + x.id, y.day + y.id));
  const firstKept = all.at(-MOST_OBSERVATIONS)?.day ?? '';
  const older = all.filter(({ day }) => day < firstKept);
  return {
    periods: older.length > 0 ? weeksOf({ periods, observations: older }) : periods,
    observations: all.slice(older.length),
  };
}

/** A longer copy of a session only shows more, so whatever any copy shows is kept. */
function joinedCopies(copies: Observation[]): Observation {
  const rank = (it: Observation): string => [HAD.indexOf(it.had), it.day, it.agent].join();
  const fields = copies.sort((a, b) => compareText(rank(b), rank(a))).flatMap(Object.entries);
  return Object.fromEntries(fields.filter(([, value]) => value)) as Observation;
}

export function weeksOf({ periods = [], observations = [] }: Counts): Period[] {
  const all = [...periods, ...observations.map(periodOf)];
  return [...groupBy(all, ({ to }) => weekOf(to)).values()].map(sumOf);
}

/** The periods must be in order. */
export function sumOf(periods: Partial<Period>[]): Period {
  const sums = mapValues(sumsSchema.shape, (_type, name) => sumBy(periods, (it) => it[name] ?? 0));
  return { from: periods[0]?.from ?? '', to: periods.at(-1)?.to ?? '', ...sums };
}

function periodOf(it: Observation): Partial<Period> & Pick<Period, 'to'> {
  const [of, hits] = [it.isExposed ? 1 : 0, it.isExposed && it.isHit ? 1 : 0];
  const times = { from: `${it.day}T00:00:00.000Z`, to: it.day + END_OF_DAY };
  if (it.had === 'no') return { ...times, before: of, hitsBefore: hits };
  const [byTime, stopped] = [it.had === 'time' ? of : 0, it.wasRefused ? 1 : 0];
  return { ...times, after: of, hitsAfter: hits, byTime, loaded: 1, stopped };
}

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
