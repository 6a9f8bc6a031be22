import type { Finding } from '../critique/finding.ts';
import { compareText, groupBy, type NonEmpty, unique, uniqueBy } from '../lists.ts';
import { shortHash } from '../text.ts';

/** A cause that a repository has seen. `sameAs` is the cause that the model took it to paraphrase. */
export type KnownCause = { cause: string; description: string; sameAs?: string };

/** The findings of one repository that share a cause. */
export type Cluster = {
  id: string;
  causes: string[];
  /** Oldest first. */
  findings: NonEmpty<Finding>;
  /** How many independent sessions it was seen in. */
  sources: number;
};

export function clusterFindings(findings: Finding[], known: KnownCause[]): Cluster[] {
  const originals = new Map(known.map(({ cause, sameAs }) => [cause, sameAs ?? cause]));
  const causeOf = ({ cause }: Finding): string => originals.get(cause) ?? cause;
  // A fork or a resumed session repeats earlier calls under their old ids.
  const distinct = uniqueBy(findings.toSorted(byTime), (finding) =>
    [causeOf(finding), finding.callId ?? finding.session.id + finding.line].join(),
  );
  return [...groupBy(distinct, causeOf)].map(([cause, members]) => ({
    id: shortHash(cause),
    causes: [cause],
    findings: members,
    sources: countSources(members),
  }));
}

function countSources(findings: Finding[]): number {
  return unique(findings.map(({ session }) => session.rootId)).length;
}

function byTime(a: Finding, b: Finding): number {
  return (
    compareText(a.at ?? '', b.at ?? '') ||
    compareText(a.session.id, b.session.id) ||
    a.line - b.line ||
    compareText(a.cause, b.cause)
  );
}
