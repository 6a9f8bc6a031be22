import { ciFindings } from './ci/findings.ts';
import type { CiRun } from './ci/run.ts';
import { type Cluster, clusterFindings, type KnownCause } from './cluster/cluster.ts';
import { familiesOf, type Member } from './cluster/families.ts';
import { learnCauses } from './cluster/paraphrases.ts';
import { byMerit } from './cluster/rank.ts';
import { stepsOf } from './critique/failures.ts';
import { BY_MODEL, type Finding } from './critique/finding.ts';
import type { Session } from './evidence/session.ts';
import type { Harness } from './harness/harness.ts';
import { overbroadRules } from './hooks/overbroad-rules.ts';
import { skippedChecks } from './hooks/skipped-checks.ts';
import { unique } from './lists.ts';
import { type Model, ModelError, orModelError } from './model.ts';
import { isWanted } from './plan/wishes.ts';
import { type Answer, isSettled } from './remedy/answers.ts';
import { judge, judgeLead, tooSlight } from './remedy/judge.ts';
import { needsSecondPass, secondPass } from './remedy/second-pass.ts';
import type { Weakness } from './weakness.ts';

const SECOND_PASSES = 8;

export type Evidence = {
  /** Of every session in the window. */
  origins: Member[];
  findings: Finding[];
  /** The newest of those sessions, whole: they show what also worked, and which are copies. */
  sessions: Session[];
  ciRuns?: CiRun[];
  harness: Harness;
  /** Oldest first. */
  knownCauses?: KnownCause[];
  /** What has become of the repository's pull requests, oldest first. */
  answers?: Answer[];
  /** Ids that get a change, from code or the model, even below the threshold. */
  wanted?: string[];
  /** For a retrospective: code drafts a change for every cluster, even for a single finding. */
  draftsAll?: boolean;
};

export type Analysis = {
  /** Best first. */
  weaknesses: Weakness[];
  /** Also those that are no weakness, such as a mistake that happened once. */
  clusters: Cluster[];
  /** How many independent sessions there were. */
  sessionCount: number;
  /** To be passed as known next time, so that ids last and the model is asked about each once. */
  newCauses: KnownCause[];
  /** Where the model failed, the detectors carried on alone. */
  modelErrors: ModelError[];
};

/** From a repository's findings to its weaknesses. The App and `scan` both come through here. */
export async function analyse(evidence: Evidence, model?: Model): Promise<Analysis> {
  const { sessions, ciRuns = [], harness, knownCauses = [], answers = [] } = evidence;
  const inFamily = familiesOf(sessions);
  const withFamilies = (all: Finding[]): Finding[] =>
    all.map((it) => ({ ...it, session: inFamily(it.session) }));
  const findings = withFamilies([
    ...evidence.findings,
    ...ciFindings(ciRuns, sessions, harness.settings.ci),
  ]);
  const { newCauses, modelErrors } = await learnCauses(
    findings,
    { knownCauses, settledCauses: answers.flatMap(({ causes }) => causes) },
    model,
  );

  const sessionCount = unique(evidence.origins.map((origin) => inFamily(origin).rootId)).length;
  const isAskedFor = (id: string): boolean =>
    Boolean(evidence.draftsAll) || isWanted(id, evidence.wanted ?? []);
  const isListed = (cluster: Cluster): boolean =>
    isAskedFor(cluster.id) || recurs(cluster, sessionCount);
  const surroundings = { harness, sessions, answers, isAskedFor, steps: sessions.flatMap(stepsOf) };
  const weaknesses: Weakness[] = [];
  const clusters = clusterFindings(findings, [...knownCauses, ...newCauses]);
  for (const cluster of clusters) {
    const weakness = isListed(cluster) && (await judge(cluster, surroundings));
    if (weakness) weaknesses.push(weakness);
  }
  for (const lead of [...(await skippedChecks(surroundings)), ...overbroadRules(surroundings)]) {
    const [cluster] = clusterFindings(withFamilies(lead.findings), []);
    if (cluster) clusters.push(cluster);
    if (cluster && isListed(cluster)) weaknesses.push(judgeLead(cluster, lead, surroundings));
  }
  weaknesses.sort(byMerit);

  const candidates = weaknesses
    .filter((it) => needsSecondPass(it, harness) && !tooSlight(it, surroundings))
    .filter((it) => isAskedFor(it.id) || !isSettled(it, surroundings))
    .sort((a, b) => Number(isAskedFor(b.id)) - Number(isAskedFor(a.id)))
    .slice(0, SECOND_PASSES);
  for (const weakness of candidates) {
    const verdict = model && (await orModelError(secondPass(weakness, surroundings, model)));
    if (verdict instanceof ModelError) modelErrors.push(verdict);
    else if (verdict) {
      if (verdict.change && verdict.change !== weakness.change) verdict.change.isByModel = true;
      Object.assign(weakness, { change: undefined }, verdict);
    }
  }

  return { weaknesses: weaknesses.sort(byMerit), clusters, sessionCount, newCauses, modelErrors };
}

/** A failed call that stays alone is an accident. A remark of the model's has had more thought. */
function recurs({ findings, sources }: Cluster, sessionCount: number): boolean {
  return (sessionCount === 1 ? findings.length : sources) > 1 || findings[0].foundBy === BY_MODEL;
}
