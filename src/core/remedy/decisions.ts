import type { Group } from '../causes/groups.ts';
import { sharesCause } from '../causes/identity.ts';
import { countSourcesSince } from '../findings/finding.ts';
import type { Harness } from '../harness/harness.ts';
import type { Place } from '../harness/places.ts';

/** What became of a pull request, as far as the next remedy needs to know. */
export type Decision = {
  causes: string[];
  /** When it was merged or withdrawn. Enough findings after that open the question again. */
  at?: string;
  /** The line that it brought. */
  line?: Place;
};

export function decisionOn(group: Group, decisions: Decision[]): Decision | undefined {
  return decisions.findLast((decision) => sharesCause(decision, group));
}

/** The model is not paid to word a change that would not be proposed. */
export function isSettled(group: Group, decisions: Decision[], harness: Harness): boolean {
  const decision = decisionOn(group, decisions);
  if (!decision) return false;
  return (
    !decision.at || countSourcesSince(group.findings, decision.at) < harness.settings.threshold
  );
}
