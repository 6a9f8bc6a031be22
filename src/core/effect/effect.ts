import type { Observation } from './observe.ts';
import { hasRisen, type Outcome, outcomeOf } from './outcome.ts';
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

export function effectOf(observations: Observation[], threshold: number): Effect {
  const exposed = observations.filter(({ isExposed }) => isExposed);
  const earlier = exposed.filter(({ had }) => had === 'no');
  const later = exposed.filter(({ had }) => had !== 'no');
  const before = tallyOf(earlier, ({ isHit }) => isHit);
  const after = tallyOf(later, ({ isHit }) => isHit);
  const unfinishedBefore = tallyOf(earlier, ({ isUnfinished }) => isUnfinished);
  const unfinished = tallyOf(later, ({ isUnfinished }) => isUnfinished);
  const sideEffects = hookHarms(observations, threshold);
  if (unfinished.hits >= threshold && hasRisen(unfinishedBefore, unfinished)) {
    // Unfinished work has many causes, so it is only reported and never removes a rule.
    sideEffects.push(
      `${unfinished.hits} of ${unfinished.of} sessions ended with work unfinished, against ${unfinishedBefore.hits} of ${unfinishedBefore.of} before`,
    );
  }
  const byTime = exposed.filter(({ had }) => had === 'time').length;
  return { outcome: outcomeOf(before, after, threshold), before, after, byTime, sideEffects };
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
