import { mapValues, sumBy } from 'es-toolkit';
import { z } from 'zod';
import { compareText, groupBy } from '../base/lists.ts';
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
