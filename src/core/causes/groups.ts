import { DisjointSets } from '../base/disjoint-sets.ts';
import { commonest, compareText, groupBy, type NonEmpty, unique } from '../base/lists.ts';
import {
  BY_MODEL,
  countSources,
  type FailureFinding,
  failuresAmong,
  type Finding,
} from '../findings/finding.ts';
import { isUniqueId } from '../sessions/families.ts';
import { keyAt } from '../sessions/messages.ts';
import { lessonsIn } from './agreement.ts';
import { type Caused, identified, type Memory } from './identity.ts';
import type { Topic } from './topics.ts';

/** The findings of one repository that failed in the same way, or that the same thing got past. */
export type Group = Required<Caused> & {
  /** It stays when causes join the group or leave the window. */
  id: string;
  /** Oldest first. */
  findings: NonEmpty<Finding>;
  /** How many independent sessions it was seen in. */
  sources: number;
  /** What the model calls it, if a survey has taken it up. */
  topic?: string;
};

/** `inFamily` gives a session its root. The order of `findings` makes no difference. */
export function groupFindings(
  findings: Finding[],
  memory: Memory,
  inFamily: (session: Finding['session']) => Finding['session'] = (it) => it,
  topics: Topic[] = [],
): Group[] {
  const sorted = findings.map((it) => ({ ...it, session: inFamily(it.session) })).sort(byTime);
  const originals = new Map(memory.knownCauses.map(({ cause, sameAs }) => [cause, sameAs]));
  const heirs = heirsIn(failuresAmong(sorted));
  const causeOf = ({ cause }: Finding): string => heirs.get(cause) ?? originals.get(cause) ?? cause;
  const byCause = groupBy(sorted, causeOf);
  const joined = joinByCalls(byCause);
  joinByLesson(byCause, joined);
  for (const { cause, causes } of topics) for (const other of causes) joined.join(cause, other);
  const topicsOf = groupBy(topics, ({ cause }) => joined.leaderOf(cause));

  const groups = [...groupBy(sorted, (it) => joined.leaderOf(causeOf(it)))].map(
    ([leader, members]) => {
      const distinct = onePerOccurrence(members);
      const own = topicsOf.get(leader) ?? [];
      const surveyed = own.flatMap(({ cause, causes }) => [cause, ...causes]);
      return {
        topic: own[0]?.title,
        causes: unique([...members.map(causeOf), ...surveyed]).sort(),
        findings: distinct,
        sources: countSources(distinct),
      };
    },
  );
  return identified(groups, memory);
}

/** Whether a group is a weakness: it was seen twice, or the model found it once. */
export function recurs({ findings, sources }: Group, sessionCount: number): boolean {
  return (sessionCount === 1 ? findings.length : sources) > 1 || findings[0].foundBy === BY_MODEL;
}

/** A session that expired under release 0.1 keeps its old cause. This gives today's cause for each. */
function heirsIn(failures: FailureFinding[]): Map<string, string | undefined> {
  const old = unique(
    failures.filter((it) => it.formerCauses.includes(it.cause)).map((it) => it.cause),
  );
  const heirOf = (former: string): string | undefined =>
    commonest(
      failures.flatMap(({ cause, formerCauses }) =>
        cause !== former && formerCauses.includes(former) ? cause : [],
      ),
    );
  return new Map(old.map((cause) => [cause, heirOf(cause)]));
}

/** Causes that the same difference cures are one, whatever the shell or the language of their errors. */
function joinByLesson(byCause: Map<string, Finding[]>, joined: DisjointSets): void {
  const firsts = new Map<string, string>();
  for (const [cause, findings] of byCause) {
    for (const { key, findings: cured } of lessonsIn(failuresAmong(findings))) {
      // A cure for a few of a cause's failures says little about the rest.
      if (cured.length * 4 < findings.length) continue;
      joined.join(cause, firsts.get(key) ?? cause);
      firsts.set(key, cause);
    }
  }
}

/** Two groups are one if most of each is about the same calls or messages, as a detector's and the model's can be. */
function joinByCalls(groups: Map<string, Finding[]>): DisjointSets {
  const merged = new DisjointSets();
  const sightings = [...groups].flatMap(([cause, members]) =>
    unique(members.map(occurrenceOf)).map((occurrence, _index, all) => ({
      cause,
      occurrence,
      size: all.length,
    })),
  );
  const pairs = [...groupBy(sightings, ({ occurrence }) => occurrence).values()].flatMap(
    (together) =>
      together.flatMap((a) => together.filter((b) => a.cause < b.cause).map((b) => ({ a, b }))),
  );
  for (const shared of groupBy(pairs, ({ a, b }) => `${a.cause}\n${b.cause}`).values()) {
    const [{ a, b }] = shared;
    // A model's lone finding joins the detector's group, but never ties two large groups together.
    const needed = Math.min(a.size, b.size) / 2;
    if (shared.length > needed) merged.join(a.cause, b.cause);
  }
  return merged;
}

/** Copied history shows a call again, and the model may report a call that a detector has. */
function onePerOccurrence(members: NonEmpty<Finding>): NonEmpty<Finding> {
  const merged = [...groupBy(members, occurrenceOf).values()].map((same) => {
    const [detected] = failuresAmong(same);
    const remark = same.find(({ foundBy }) => foundBy === BY_MODEL)?.description;
    return detected ? { ...detected, remark } : same[0];
  });
  return merged.sort(byTime) as NonEmpty<Finding>;
}

function occurrenceOf({ callId, session, line, quote, foundBy, cause }: Finding): string {
  // One change can fail two checks, which are still two weaknesses.
  if (foundBy === 'ci') return `${session.id} ${cause}`;
  if (foundBy === 'message') return keyAt({ session, line });
  if (!callId) return `${session.rootId} ${quote}`;
  return isUniqueId(callId) ? callId : `${session.id} ${callId}`;
}

function byTime(a: Finding, b: Finding): number {
  return (
    compareText(a.at ?? '', b.at ?? '') ||
    compareText(a.session.id, b.session.id) ||
    a.line - b.line ||
    compareText(a.cause, b.cause)
  );
}
