import { unique } from './base/lists.ts';
import { type Group, groupFindings, recurs } from './causes/groups.ts';
import { type Memory, newAliases, NO_MEMORY } from './causes/identity.ts';
import { learnCauses } from './causes/paraphrases.ts';
import type { CiRun } from './ci/run.ts';
import type { Finding } from './findings/finding.ts';
import { ciFindings } from './findings/from-ci.ts';
import type { Harness } from './harness/harness.ts';
import { type Model, ModelError } from './model.ts';
import type { Decision } from './remedy/decisions.ts';
import { brokenBans } from './remedy/hooks/broken-bans.ts';
import type { Lead } from './remedy/hooks/lead.ts';
import { overbroadRules } from './remedy/hooks/overbroad-rules.ts';
import { skippedChecks } from './remedy/hooks/skipped-checks.ts';
import { judge, judgeLead } from './remedy/judge.ts';
import { ranked } from './remedy/rank.ts';
import { secondPasses } from './remedy/second-pass.ts';
import { type Weakness, withoutRoutine } from './remedy/weakness.ts';
import { familiesOf, type Member } from './sessions/families.ts';
import type { Session } from './sessions/session.ts';

export type Evidence = {
  /** Of every session in the window. */
  origins: Member[];
  findings: Finding[];
  /** The newest of those sessions, whole: they show what also worked, and which are copies. */
  sessions: Session[];
  ciRuns?: CiRun[];
  harness: Harness;
  memory?: Memory;
  /** What has become of the repository's pull requests, oldest first. */
  decisions?: Decision[];
  /** Whether a person has asked for a weakness's change, which then needs no more evidence. */
  isWanted?: (id: string) => boolean;
};

export type Analysis = {
  /** Best first. */
  weaknesses: Weakness[];
  /** Also those that are no weakness, such as a mistake that happened once. */
  groups: Group[];
  /** How many independent sessions there were. */
  sessionCount: number;
  /** To be added to the memory, so that ids last and the model is asked about each cause once. */
  learnt: Memory;
  /** Where the model failed, code carried on alone. */
  modelErrors: ModelError[];
};

/** From a repository's findings to its weaknesses. The App and `scan` both come through here. */
export async function analyse(evidence: Evidence, model?: Model): Promise<Analysis> {
  const { sessions, ciRuns = [], harness, memory = NO_MEMORY, decisions = [] } = evidence;
  const { isWanted = () => false } = evidence;
  const inFamily = familiesOf(sessions);
  const sessionCount = unique(evidence.origins.map((it) => inFamily(it).rootId)).length;
  const grounds = { harness, sessions, sessionCount, decisions };
  const isListed = (group: Group): boolean => isWanted(group.id) || recurs(group, sessionCount);

  // 1. Findings become groups, each with an id that lasts.
  const findings = [...evidence.findings, ...ciFindings(ciRuns, sessions, harness.settings.ci)];
  const settledCauses = decisions.flatMap(({ causes }) => causes);
  const { newCauses, modelErrors } = await learnCauses(
    findings,
    memory.knownCauses,
    settledCauses,
    model,
  );
  const known = { ...memory, knownCauses: [...memory.knownCauses, ...newCauses] };
  const groups = groupFindings(findings, known, inFamily);

  // 2. Code gives each group that recurs a verdict.
  const judged: Weakness[] = [];
  for (const group of groups.filter(isListed)) {
    const weakness = await judge(group, grounds, isWanted(group.id));
    if (weakness) judged.push(weakness);
  }

  // 3. Written rules that agents break without any error are weaknesses too.
  for (const lead of await leadsIn(harness, sessions)) {
    for (const group of groupFindings(lead.findings, NO_MEMORY, inFamily)) {
      groups.push(group);
      if (isListed(group)) judged.push(judgeLead(group, lead, grounds, isWanted(group.id)));
    }
  }

  // 4. The model looks again at the best, and they are ranked.
  const second = model && (await secondPasses(ranked(judged), grounds, isWanted, model));
  const weaknesses = ranked(second?.weaknesses ?? judged);
  return {
    weaknesses,
    groups,
    sessionCount,
    learnt: { knownCauses: newCauses, aliases: newAliases(withoutRoutine(weaknesses), known) },
    modelErrors: [...modelErrors, ...(second?.modelErrors ?? [])],
  };
}

async function leadsIn(harness: Harness, sessions: Session[]): Promise<Lead[]> {
  return [
    ...(await skippedChecks(harness, sessions)),
    ...(await brokenBans(harness, sessions)),
    ...overbroadRules(harness, sessions),
  ];
}
