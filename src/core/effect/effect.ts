import { commonest } from '../base/lists.ts';
import { plural } from '../base/text.ts';
import { type Counts, type Observation, sumOf, weeksOf } from './counts.ts';
import { type Outcome, outcomeOf } from './outcome.ts';
import { inWords, rateOf, type Tally, tallyOf } from './statistics.ts';

/** How many of the newest sources show how things stand now. */
export const RECENT = 10;

/** A weakness's rate before and after its change was merged. */
export type Effect = {
  outcome: Outcome;
  before: Tally;
  after: Tally;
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
function cureFaultIn(observations: Observation[], threshold: number): string | undefined {
  const tries = observations.filter(
    (it) => it.had !== 'no' && (it.hasCureFailed || it.hasCureWorked),
  );
  const recent = tries.slice(-RECENT);
  const { hits, of } = tallyOf(recent, (it) => !it.hasCureWorked);
  const misled = recent.filter((it) => !it.hasCureWorked && it.hasOldWorked).length;
  if (hits < Math.max(threshold, 0.75 * of) && misled < threshold) return undefined;
  return `the command that it advises failed in ${hits} of the last ${of} sessions that ran it`;
}

function notesOn(observations: Observation[]): string[] {
  const known = observations.filter(({ isExposed, agent }) => isExposed && agent);
  const [earlier, later] = [
    known.filter((it) => it.had === 'no'),
    known.filter((it) => it.had !== 'no'),
  ];
  const usual = commonest(later.flatMap(({ agent }) => agent ?? []));
  const shareIn = (some: Observation[]): Tally => tallyOf(some, ({ agent }) => agent === usual);
  const [before, after] = [shareIn(earlier), shareIn(later)];
  const memorised = observations.filter(({ hasMemorised }) => hasMemorised).length;
  return [
    before.of > 0 &&
      rateOf(after) - rateOf(before) >= 1 / 2 &&
      `the agent or its model changed too: one ran ${inWords(before)} sessions before, and ${inWords(after)} since`,
    memorised > 0 &&
      `an agent wrote to its own memory after the mistake in ${plural(memorised, 'session')}, and may have learnt it there`,
  ].filter((note) => note !== false);
}
