import { commonest, unique } from '../base/lists.ts';
import { shortHash } from '../base/text.ts';
import { failuresAmong, type Finding } from '../findings/finding.ts';

/** A cause as release 0.1 stored it. `sameAs` is the cause that it only rewords. */
type KnownCause = { cause: string; description: string; sameAs?: string };

/** A cause that has been part of a weakness. It is stored as a hash, so that it holds no text. */
export type Alias = { causeHash: string; weaknessId: string };

/** What a repository remembers of its causes, each oldest first. A checkout remembers nothing. */
export type Memory = { knownCauses: KnownCause[]; aliases: Alias[] };

export const NO_MEMORY: Memory = { knownCauses: [], aliases: [] };

/** Whatever a decision can be about: a group, a proposal, or a mute. */
export type Caused = {
  causes: string[];
  /** Hashes of the causes that it had earlier, or in an earlier release. */
  earlierCauses?: string[];
};

export function sharesCause(a: Caused, b: Caused): boolean {
  const had = ({ earlierCauses }: Caused, { causes }: Caused): boolean =>
    causes.some((cause) => earlierCauses?.includes(hashOf(cause)));
  const seals = ({ causes }: Caused, other: Caused): boolean =>
    causes
      .filter(isSeal)
      .some((seal) =>
        [...other.causes.map(hashOf), ...(other.earlierCauses ?? [])].some((hash) =>
          hash.startsWith(hashOf(seal)),
        ),
      );
  return (
    a.causes.some((cause) => b.causes.includes(cause)) ||
    had(a, b) ||
    had(b, a) ||
    seals(a, b) ||
    seals(b, a)
  );
}

/** Causes that can be shown to anyone, and still match. A topic's is a hash already. */
export function sealed(causes: string[]): string[] {
  return unique(causes.map((it) => (/^topic [\da-f]{16}$/.test(it) ? it : sealOf(hashOf(it)))));
}

/** Stands for the cause whose hash starts like this. */
export function sealOf(hash: string): string {
  return `#${hash}`;
}

function isSeal(cause: string): boolean {
  return /^#[\da-f]{8,16}$/.test(cause);
}

/**
 * Gives each group the oldest id that one of its causes has had. When a cause has split, its
 * largest part keeps the id, and every part stays linked to the decisions about it.
 */
export function identified<T extends Caused & { findings: Finding[]; sources: number }>(
  groups: T[],
  { knownCauses, aliases }: Memory,
): (T & { id: string; earlierCauses: string[] })[] {
  const used = new Set<string>();
  const aliased = new Set(aliases.map(({ weaknessId }) => weaknessId));
  const claims = groups.map((group) => {
    const hashes = new Set(group.causes.map(hashOf));
    const own = aliases.filter(({ causeHash }) => hashes.has(causeHash));
    return { group, own, age: own[0] ? aliases.indexOf(own[0]) : aliases.length };
  });
  claims.sort((a, b) => a.age - b.age || b.group.sources - a.group.sources);

  return claims.map(({ group, own }) => {
    const former = unique(failuresAmong(group.findings).flatMap((it) => it.formerCauses));
    const storedIds = own.map(({ weaknessId }) => weaknessId);
    const knownIds = knownCauses
      .filter(
        ({ cause }) =>
          group.causes.includes(cause) ||
          (former.includes(cause) && !aliased.has(shortHash(cause))),
      )
      .map(({ cause }) => shortHash(cause));
    const fresh = shortHash(commonest(group.findings.map(({ cause }) => cause)) ?? '');
    const id = [...storedIds, ...knownIds, fresh].find((it) => !used.has(it)) ?? shortHash(fresh);
    used.add(id);
    const siblings = aliases.filter(({ weaknessId }) => storedIds.includes(weaknessId));
    return {
      ...group,
      id,
      earlierCauses: [...former.map(hashOf), ...siblings.map((it) => it.causeHash)],
    };
  });
}

/** The aliases to store, so that these weaknesses keep their ids when causes leave the window. */
export function newAliases(weaknesses: (Caused & { id: string })[], memory: Memory): Alias[] {
  const known = new Set(memory.knownCauses.map(({ cause }) => cause));
  const stored = new Set(memory.aliases.map(({ causeHash }) => causeHash));
  return weaknesses
    .filter(({ causes }) => !causes.every((it) => known.has(it)))
    .flatMap(({ id, causes }) =>
      [...causes, ...[...known].filter((it) => shortHash(it) === id)].map((it) => ({
        causeHash: hashOf(it),
        weaknessId: id,
      })),
    )
    .filter(({ causeHash }) => !stored.has(causeHash));
}

function hashOf(cause: string): string {
  return isSeal(cause) ? cause.slice(1) : shortHash(cause, 16);
}
