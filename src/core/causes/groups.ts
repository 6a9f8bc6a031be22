import { DisjointSets } from '../base/disjoint-sets.ts';
import { compareText, groupBy, type NonEmpty, unique } from '../base/lists.ts';
import { shortHash } from '../base/text.ts';
import { BY_MODEL, countSources, type Finding } from '../findings/finding.ts';
import { isUniqueId } from '../sessions/families.ts';

/** A cause that a repository has seen. `sameAs` is the cause that the model took it to paraphrase. */
export type KnownCause = { cause: string; description: string; sameAs?: string };

/** The findings of one repository that share a cause. */
export type Group = {
  /** From the first of `causes` that the repository saw, so it stays when others join. */
  id: string;
  causes: string[];
  /** Oldest first. */
  findings: NonEmpty<Finding>;
  /** How many independent sessions it was seen in. */
  sources: number;
};

/** `known` is oldest first. The order of `findings` makes no difference. */
export function groupFindings(findings: Finding[], known: KnownCause[]): Group[] {
  const originals = new Map(known.map(({ cause, sameAs }) => [cause, sameAs ?? cause]));
  const ages = new Map(known.map(({ cause }, index) => [cause, index]));
  const causeOf = ({ cause }: Finding): string => originals.get(cause) ?? cause;
  const ageOf = (cause: string): number => ages.get(cause) ?? known.length;

  const sorted = findings.toSorted(byTime);
  const merged = mergeByCalls(groupBy(sorted, causeOf));
  return [...groupBy(sorted, (finding) => merged.leaderOf(causeOf(finding))).values()].map(
    (members) => {
      const causes = unique(members.map(causeOf)).sort(
        (a, b) => ageOf(a) - ageOf(b) || compareText(a, b),
      );
      const distinct = onePerOccurrence(members);
      return {
        id: shortHash(causes[0] ?? ''),
        causes,
        findings: distinct,
        sources: countSources(distinct),
      };
    },
  );
}

/** Two groups are one if most of each is about the same calls, as a detector's and the model's can be. */
function mergeByCalls(groups: Map<string, Finding[]>): DisjointSets {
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
    const detected = same.find(({ foundBy }) => foundBy !== BY_MODEL);
    const remark = same.find(({ foundBy }) => foundBy === BY_MODEL)?.description;
    return detected ? { ...detected, remark } : same[0];
  });
  return merged.sort(byTime) as NonEmpty<Finding>;
}

function occurrenceOf({ callId, session, quote, ci, cause }: Finding): string {
  // One change can fail two checks, which are still two weaknesses.
  if (ci) return `${session.id} ${cause}`;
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

export function sharesCause(a: { causes: string[] }, b: { causes: string[] }): boolean {
  return a.causes.some((cause) => b.causes.includes(cause));
}
