import type { Observation } from './observe.ts';
import { hasRisen, leansTo, type Outcome, outcomeOf } from './outcome.ts';
import { folded, type Period, sumOf } from './periods.ts';
import { type Tally, tallyOf } from './statistics.ts';

/** A weakness's rate before and after its change was merged. */
export type Effect = {
  outcome: Outcome;
  before: Tally;
  after: Tally;
  /** How many sources count as `after` on the strength of their start time alone. */
  byTime: number;
  /** What else may have got worse. */
  sideEffects: string[];
};

/** What has been counted for a merged change. It is stored with the proposal. */
export type EffectRecord = {
  observations?: Observation[];
  /** The sums of the observations that are no longer kept. */
  periods?: Period[];
  /** `upTo` is the start of the newest source that the report counted. */
  report?: { effect: Effect; upTo: string };
};

export function periodsOf(counted: EffectRecord): Period[] {
  return folded(counted.periods ?? [], counted.observations ?? []);
}

export function effectOf(counted: EffectRecord, threshold: number): Effect {
  const { observations = [], report } = counted;
  const sum = sumOf(periodsOf(counted));
  const before = { hits: sum.hitsBefore, of: sum.before };
  const after = { hits: sum.hitsAfter, of: sum.after };
  const exposed = observations.filter(({ isExposed }) => isExposed);
  const earlier = exposed.filter(({ had }) => had === 'no');
  const later = exposed.filter(({ had }) => had !== 'no');
  const unfinishedBefore = tallyOf(earlier, ({ isUnfinished }) => isUnfinished);
  const unfinished = tallyOf(later, ({ isUnfinished }) => isUnfinished);
  const sideEffects = hookHarms(observations, threshold);
  if (unfinished.hits >= threshold && hasRisen(unfinishedBefore, unfinished)) {
    // Unfinished work has many causes, so it is only reported and never removes a rule.
    sideEffects.push(
      `${unfinished.hits} of ${unfinished.of} sessions ended with work unfinished, against ${unfinishedBefore.hits} of ${unfinishedBefore.of} before`,
    );
  }
  if (sideEffects.length === 0) sideEffects.push(...(report?.effect.sideEffects ?? []));
  // A verdict near its limit would come and go, so a reported one stays while the counts lean its
  // way. It is judged anew from its counts, by today's threshold.
  const said = report && outcomeOf(report.effect.before, report.effect.after, threshold);
  const now = outcomeOf(before, after, threshold);
  const stays = said && now === 'too early' && leansTo(said, before, after);
  return { outcome: stays ? said : now, before, after, byTime: sum.byTime, sideEffects };
}

export function hookHarms(observations: Observation[], threshold: number): string[] {
  const count = (name: keyof Observation): number =>
    observations.filter((it) => it.had !== 'no' && it[name]).length;
  const refused = count('wasRefused');
  const overridden = count('hasOverridden');
  const good = count('hasGoodCall');
  return [
    overridden >= Math.max(threshold, refused / 2) &&
      `the hook was overridden in ${overridden} of the ${refused} sessions in which it spoke`,
    good >= threshold && `the rule has matched calls that work in ${good} sessions`,
  ].filter((harm) => typeof harm === 'string');
}
