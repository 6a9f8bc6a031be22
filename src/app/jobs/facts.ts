import { pullRequestsOf } from '../../adapters/github/pull-requests.ts';
import { readerOf, type Snapshot } from '../../adapters/github/snapshot.ts';
import { loadProposals } from '../../adapters/store/proposals.ts';
import { loadRepository } from '../../adapters/store/repositories.ts';
import { loadRetrospectives } from '../../adapters/store/retrospectives.ts';
import { shortHash } from '../../core/base/text.ts';
import type { Reader } from '../../core/door.ts';
import { harnessHash } from '../../core/judge/grounds.ts';
import type { Judged, RepositoryFacts } from '../../core/plan/facts.ts';
import { type Proposal, tracked } from '../../core/proposals/proposal.ts';
import type { Wishes } from '../../core/proposals/wishes.ts';
import type { JobServices } from '../services.ts';

/** The facts that come from GitHub and from people, and not from the evidence. */
export type Present = Omit<RepositoryFacts, keyof Judged> & {
  to: Reader;
  stored: Proposal[];
};

/** A repository as it is now. Its proposals are as people have left them on GitHub. */
export async function presentOf(
  { store, isStateless, memory }: JobServices,
  snapshot: Snapshot,
  wishes: Wishes,
): Promise<Present> {
  const { id, harness, defaultBranch } = snapshot;
  const stored = await loadProposals(store, id);
  const pullRequests = await pullRequestsOf(snapshot, stored);
  return {
    now: new Date(),
    harness,
    defaultBranch,
    wishes,
    stored,
    proposals: stored.map((it) => ({ ...tracked(it, pullRequests.get(it.branch), harness) })),
    pullRequests,
    tasks: (await loadRetrospectives(store, id)).flatMap(({ task }) => task ?? []).reverse(),
    to: readerOf(snapshot, (await loadRepository(store, id))?.pairedQuoting),
    isStateless,
    memory,
  };
}

/** Changes with whatever makes a judgement out of date. The event that did so brings the next one. */
export function stampOf({ harness, proposals, to }: Present): string {
  const merged = proposals.filter(({ merge }) => merge).map(({ branch }) => branch);
  return shortHash(JSON.stringify([harnessHash(harness), harness.settings, to, merged]));
}

/** All that the planner needs to know. */
export function factsOf(present: Present, judged: Judged): RepositoryFacts {
  return {
    ...present,
    ...judged,
    audience: { ...judged.audience, to: present.to },
    standings: new Map(judged.standings),
    isEvidencePending:
      judged.isEvidencePending ||
      Boolean(present.memory?.isBrief) ||
      judged.stamp !== stampOf(present),
  };
}
