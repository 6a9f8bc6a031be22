import { unique } from './base/lists.ts';
import { type Group, groupFindings, recurs } from './causes/groups.ts';
import { type Alias, type Memory, newAliases, NO_MEMORY } from './causes/identity.ts';
import { messageFindings, type Topic } from './causes/topics.ts';
import type { CiRun } from './ci/run.ts';
import { type Finding, isModels } from './findings/finding.ts';
import { ciFindings } from './findings/from-ci.ts';
import { type ReviewedPull, reviewMessages } from './findings/reviews.ts';
import type { Harness } from './harness/harness.ts';
import { brokenBans } from './remedy/hooks/broken-bans.ts';
import type { Lead } from './remedy/hooks/lead.ts';
import { overbroadRules } from './remedy/hooks/overbroad-rules.ts';
import { skippedChecks } from './remedy/hooks/skipped-checks.ts';
import { type Grounds, judge, judgeLead } from './remedy/judge.ts';
import { afterLook, type Look, lookAt, withoutStruck } from './remedy/looks.ts';
import { ranked } from './remedy/rank.ts';
import { afterReplay, type Replay } from './remedy/after-replay.ts';
import { unquoteFor } from './remedy/vetting.ts';
import { type Weakness, withoutRoutine } from './remedy/weakness.ts';
import { familiesOf, type Member } from './sessions/families.ts';
import { type Message, messagesIn } from './sessions/messages.ts';
import type { Session } from './sessions/session.ts';

export type Evidence = {
  /** Of every session in the window. `person` is who uploaded it, if a person did. */
  origins: (Member & { person?: string })[];
  findings: Finding[];
  /** The newest of those sessions, whole: they show what also worked, and which are copies. */
  sessions: Session[];
  ciRuns?: CiRun[];
  reviews?: ReviewedPull[];
  harness: Harness;
  memory?: Memory;
  /** What the model has made of them. */
  survey?: { topics: Topic[]; looks: Look[]; replays?: Replay[] };
  /** A model is at hand, so a change is not proposed before it has had its second look. */
  needsLooks?: boolean;
  /** If false, the model's text may not repeat what people or agents said. */
  quotesPeople?: boolean;
} & Partial<Pick<Grounds, 'decisions' | 'isWanted'>>;

export type Analysis = {
  /** Best first. */
  weaknesses: Weakness[];
  /** The same, as code alone judged them. */
  drafts: Weakness[];
  /** Also those that are no weakness, such as a mistake that happened once. */
  groups: Group[];
  grounds: Grounds;
  /** What people typed or wrote in reviews. */
  messages: Message[];
  /** To be added to the memory, so that ids last. */
  aliases: Alias[];
};

/** From a repository's findings to its weaknesses, with no call to a model. Everything comes through here. */
export async function analyse(evidence: Evidence): Promise<Analysis> {
  const { sessions, origins, ciRuns = [], harness, memory = NO_MEMORY } = evidence;
  const { topics = [], looks = [], replays = [] } = evidence.survey ?? {};
  const inFamily = familiesOf(sessions);
  const grounds = groundsIn(evidence, unique(origins.map((it) => inFamily(it).rootId)).length);
  const isListed = (it: Group): boolean =>
    grounds.isWanted(it.id) || recurs(it, grounds.sessionCount);

  // 1. Findings become groups, each with an id that lasts.
  const messages = [...messagesIn(sessions), ...reviewMessages(grounds.reviews, sessions)];
  const findings = [
    ...evidence.findings,
    ...ciFindings(ciRuns, sessions, harness.settings.ci),
    ...messageFindings(topics, messages, origins),
  ];
  const groups = groupFindings(findings, memory, inFamily, topics).flatMap(
    (group) => withoutStruck(group, lookAt(group, looks)) ?? [],
  );

  // 2. Code gives each group that recurs a verdict.
  const drafts: Weakness[] = [];
  for (const group of groups.filter(isListed)) {
    const weakness = await judge(group, grounds);
    if (weakness) drafts.push(weakness);
  }

  // 3. Written rules that agents break without any error are weaknesses too.
  for (const lead of await leadsIn(harness, sessions)) {
    for (const group of groupFindings(lead.findings, NO_MEMORY, inFamily)) {
      groups.push(group);
      if (isListed(group)) drafts.push(judgeLead(group, lead, grounds));
    }
  }

  // 4. The model's second looks and replays are applied, and all are ranked.
  const unquote = unquoteFor(evidence);
  const weaknesses = drafts.map((draft) => {
    const look = lookAt(draft, looks);
    const named =
      draft.topic || draft.findings.some(isModels)
        ? { ...draft, title: unquote(draft.title) }
        : draft;
    if (look) return afterLook(named, look, grounds, unquote);
    if (named.topic && named.state === 'no fix')
      return { ...named, reason: 'The model has not yet looked for a fix.' };
    const isHeld = evidence.needsLooks && named.change;
    return isHeld ? { ...named, change: { ...named.change, isUnreviewed: true } } : named;
  });
  const withSessions = (weakness: Weakness): Weakness => {
    const ids = new Set(weakness.findings.map(({ session }) => session.id));
    const own = sessions.filter(({ id }) => ids.has(id));
    return { ...weakness, sessions: new Map(own.map((it) => [it.id, it])) };
  };
  return {
    weaknesses: ranked(weaknesses.map((it) => afterReplay(it, replays, grounds))).map(withSessions),
    drafts,
    groups,
    grounds,
    messages,
    aliases: newAliases(withoutRoutine(drafts), memory),
  };
}

function groundsIn(evidence: Evidence, sessionCount: number): Grounds {
  const { harness, sessions, origins, decisions = [], isWanted = () => false } = evidence;
  const people = new Map(origins.flatMap(({ id, person }) => (person ? [[id, person]] : [])));
  const reviews = harness.settings.reviews.read ? (evidence.reviews ?? []) : [];
  return { harness, sessions, reviews, sessionCount, decisions, isWanted, people };
}

async function leadsIn(harness: Harness, sessions: Session[]): Promise<Lead[]> {
  return [
    ...(await skippedChecks(harness, sessions)),
    ...(await brokenBans(harness, sessions)),
    ...overbroadRules(harness, sessions),
  ];
}
