import { unique } from './base/lists.ts';
import { type Group, groupFindings, type KnownCause } from './causes/groups.ts';
import { learnCauses } from './causes/paraphrases.ts';
import type { CiRun } from './ci/run.ts';
import { BY_MODEL, type Finding } from './findings/finding.ts';
import { ciFindings } from './findings/from-ci.ts';
import type { Harness } from './harness/harness.ts';
import { type Model, ModelError, orModelError } from './model.ts';
import { type Decision, isSettled } from './remedy/decisions.ts';
import { overbroadRules } from './remedy/hooks/overbroad-rules.ts';
import { skippedChecks } from './remedy/hooks/skipped-checks.ts';
import { judge, judgeLead, tooSlight } from './remedy/judge.ts';
import { byMerit } from './remedy/rank.ts';
import { needsSecondPass, secondPass } from './remedy/second-pass.ts';
import type { Weakness } from './remedy/weakness.ts';
import { familiesOf, type Member } from './sessions/families.ts';
import type { Session } from './sessions/session.ts';
import { stepsOf } from './sessions/steps.ts';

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
  decisions?: Decision[];
  /** Ids that get a change, from code or the model, even below the threshold. */
  wanted?: string[];
  /** For a retrospective: code drafts a change for every group, even for a single finding. */
  draftsAll?: boolean;
};

export type Analysis = {
  /** Best first. */
  weaknesses: Weakness[];
  /** Also those that are no weakness, such as a mistake that happened once. */
  groups: Group[];
  /** How many independent sessions there were. */
  sessionCount: number;
  /** To be passed as known next time, so that ids last and the model is asked about each once. */
  newCauses: KnownCause[];
  /** Where the model failed, the detectors carried on alone. */
  modelErrors: ModelError[];
};

/** From a repository's findings to its weaknesses. The App and `scan` both come through here. */
export async function analyse(evidence: Evidence, model?: Model): Promise<Analysis> {
  const { sessions, ciRuns = [], harness, knownCauses = [], decisions = [] } = evidence;
  const inFamily = familiesOf(sessions);
  const withFamilies = (all: Finding[]): Finding[] =>
    all.map((it) => ({ ...it, session: inFamily(it.session) }));
  const findings = withFamilies([
    ...evidence.findings,
    ...ciFindings(ciRuns, sessions, harness.settings.ci),
  ]);
  const { newCauses, modelErrors } = await learnCauses(
    findings,
    { knownCauses, settledCauses: decisions.flatMap(({ causes }) => causes) },
    model,
  );

  const sessionCount = unique(evidence.origins.map((origin) => inFamily(origin).rootId)).length;
  const isAskedFor = (id: string): boolean =>
    Boolean(evidence.draftsAll) || (evidence.wanted ?? []).some((prefix) => id.startsWith(prefix));
  const isListed = (group: Group): boolean => isAskedFor(group.id) || recurs(group, sessionCount);
  const surroundings = {
    harness,
    sessions,
    decisions,
    isAskedFor,
    steps: sessions.flatMap(stepsOf),
  };
  const weaknesses: Weakness[] = [];
  const groups = groupFindings(findings, [...knownCauses, ...newCauses]);
  for (const group of groups) {
    const weakness = isListed(group) && (await judge(group, surroundings));
    if (weakness) weaknesses.push(weakness);
  }
  for (const lead of [...(await skippedChecks(surroundings)), ...overbroadRules(surroundings)]) {
    const [group] = groupFindings(withFamilies(lead.findings), []);
    if (group) groups.push(group);
    if (group && isListed(group)) weaknesses.push(judgeLead(group, lead, surroundings));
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

  return { weaknesses: weaknesses.sort(byMerit), groups, sessionCount, newCauses, modelErrors };
}

/** A failed call that stays alone is an accident. A remark of the model's has had more thought. */
function recurs({ findings, sources }: Group, sessionCount: number): boolean {
  return (sessionCount === 1 ? findings.length : sources) > 1 || findings[0].foundBy === BY_MODEL;
}
