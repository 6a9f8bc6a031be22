import type { Cluster } from '../cluster/cluster.ts';
import type { Surroundings } from '../critique/detector.ts';
import { countSourcesSince } from '../critique/finding.ts';
import type { Place } from '../harness/places.ts';
import { sharesCause } from '../weakness.ts';

/** What became of a pull request, as far as the next remedy needs to know. */
export type Answer = {
  causes: string[];
  /** When it was merged or withdrawn. Enough findings after that open the question again. */
  at?: string;
  /** The line that it brought. */
  line?: Place;
};

export function answerTo(cluster: Cluster, answers: Answer[]): Answer | undefined {
  return answers.findLast((answer) => sharesCause(answer, cluster));
}

/** The model is not paid to word a change that would not be proposed. */
export function isSettled(cluster: Cluster, { answers, harness }: Surroundings): boolean {
  const answer = answerTo(cluster, answers);
  if (!answer) return false;
  return !answer.at || countSourcesSince(cluster.findings, answer.at) < harness.settings.threshold;
}
