import { clusterFindings, type KnownCause } from './cluster/cluster.ts';
import { matchParaphrases, unmatchedBatches } from './cluster/paraphrases.ts';
import { byMerit } from './cluster/rank.ts';
import type { Finding } from './critique/finding.ts';
import type { Harness } from './harness/harness.ts';
import { type Model, ModelError, orModelError } from './model.ts';
import { judge } from './remedy/judge.ts';
import { secondPass } from './remedy/second-pass.ts';
import { THRESHOLD, type Weakness } from './weakness.ts';

export type Evidence = {
  findings: Finding[];
  /** Oldest first. */
  knownCauses: KnownCause[];
  harness: Harness;
};

export type Analysis = {
  /** Best first. */
  weaknesses: Weakness[];
  /** To be passed as known next time, so that the model is asked about each only once. */
  newCauses: KnownCause[];
  /** Where the model failed, the detectors carried on alone. */
  modelErrors: ModelError[];
};

/** From a repository's findings to its weaknesses. The App and `scan` both come through here. */
export async function analyse(evidence: Evidence, model?: Model): Promise<Analysis> {
  const { findings, knownCauses, harness } = evidence;
  const newCauses: KnownCause[] = [];
  const modelErrors: ModelError[] = [];
  const ask = async <T>(work: (model: Model) => Promise<T>): Promise<T | undefined> => {
    const answer = model && (await orModelError(work(model)));
    if (!(answer instanceof ModelError)) return answer;
    modelErrors.push(answer);
    return undefined;
  };

  for (const batch of unmatchedBatches(findings, knownCauses)) {
    const known = [...knownCauses, ...newCauses];
    newCauses.push(...((await ask((it) => matchParaphrases(batch, known, it))) ?? []));
  }

  const weaknesses: Weakness[] = [];
  for (const cluster of clusterFindings(findings, [...knownCauses, ...newCauses])) {
    const weakness = judge(cluster, harness);
    const needsWording = weakness.verdict === 'wait' && cluster.sources >= THRESHOLD;
    const verdict = needsWording ? await ask((it) => secondPass(cluster, harness, it)) : undefined;
    weaknesses.push(verdict ? { ...cluster, title: weakness.title, ...verdict } : weakness);
  }
  return { weaknesses: weaknesses.sort(byMerit), newCauses, modelErrors };
}
