import type { Exposure } from '../effect/exposure.ts';
import { type Merged, mergeOf, remainsOf } from '../effect/merge.ts';
import type { Measured } from '../effect/standing.ts';
import type { Harness } from '../harness/harness.ts';
import type { Decision, Mute } from '../ledger/identity.ts';
import { importedIdentity } from '../ledger/importer.ts';
import type { Change, Weakness } from '../ledger/weakness.ts';
import type { Citation } from '../record/occurrence.ts';

import type { Wishes } from './wishes.ts';

export type PullRequestText = { title: string; body: string };

/** A change that could become a pull request. */
export type Offer = PullRequestText & {
  weakness: Weakness['identity'];
  /** Merging or declining the proposal applies to any weakness with one of these keys. */
  keys: string[];
  change: Omit<Change, 'diff'>;
  /** The sessions or CI changes that are the evidence, for the commit message. */
  sources: string[];
  /** Absent for a removal or a compression, whose effect is not measured. */
  exposure?: Exposure;
  follows?: Predecessor;
  citations: Citation[];
  /** A person asked for this change or reopened it, so it needs no more evidence. */
  isWanted?: boolean;
};

/** The pull request after which a weakness came back. */
export type Predecessor = { number: number; at: string; wasMerged: boolean };

export type Withdrawal = { at: string; reason: string; isFixed: boolean };

/** A write that happens at most once for each pull request. */
export type Milestone = 'labels' | 'declined' | 'hands-off' | 'withdrawn' | 'effect';

/** One of the App's pull requests. Stored as `opening` before anything is written to GitHub. */
export type Proposal = Offer &
  Measured & {
    base: string;
    state: 'opening' | 'refused' | PullRequest['state'];
    /** When it was opened, or refused. */
    at: string;
    number?: number;
    /** The App's commits, each stored before it is pushed. Any other branch head is a person's. */
    commits: string[];
    done: Milestone[];
    /** What GitHub said when it refused the pull request, or a later write to it. */
    refusal?: string;
    /** GitHub took its branch, but lets no Actions job open a pull request. */
    isPushed?: boolean;
    /** An Actions job opened it, so GitHub holds its CI back. */
    needsApproval?: boolean;
    /** A ruleset forbids forced pushes, so the branch stays as it is. */
    isFrozen?: boolean;
    withdrawal?: Withdrawal;
    /** A hash of the description as it was written, where `body` was read back and may hold people's edits. */
    described?: string;
    /** The key of the last `revise` comment that was carried out. */
    revisedFor?: string;
  };

export type PullRequest = {
  number: number;
  state: 'open' | 'merged' | 'closed';
  head: string;
  base: string;
  hasConflicts?: boolean;
  merged?: Merged;
};

export function isUnfinished({ state }: Proposal): boolean {
  return state === 'opening' || state === 'open';
}

export function isDeclined({ state, withdrawal }: Proposal): boolean {
  return state === 'closed' && !withdrawal;
}

/** Updates a proposal with what people have done to its pull request. */
export function tracked(
  proposal: Proposal,
  pull: PullRequest | undefined,
  harness: Harness,
): Proposal {
  if (!pull || pull.state === proposal.state) return proposal;
  const isReopened = proposal.state === 'closed' && pull.state === 'open';
  return {
    ...proposal,
    state: pull.state,
    number: pull.number,
    isWanted: proposal.isWanted || isReopened,
    withdrawal: pull.state === 'closed' ? proposal.withdrawal : undefined,
    merge: pull.merged && mergeOf(proposal.change.edit, pull.merged, harness),
  };
}

/** What the judge is told, so that no idea comes back in other words. Mutes and dismissals come last, and so outweigh the rest. */
export function decisionsIn(proposals: Proposal[], wishes: Wishes, harness: Harness): Decision[] {
  const ofProposals = proposals
    .filter(({ keys, weakness, state }) => keys.includes(weakness.id) && state !== 'refused')
    .map((it): Decision => {
      const { merge, withdrawal, exposure } = it;
      const remains = merge && remainsOf(merge, harness);
      const isThere = remains?.lines[0] ?? remains?.rule;
      return {
        ...it.weakness,
        state: merge ? 'merged' : isDeclined(it) ? 'declined' : withdrawal ? 'withdrawn' : 'open',
        at: isThere ? merge?.at : withdrawal?.at,
        change: it.change.headline,
        isWatched: Boolean(merge) && exposure?.type === 'model',
      };
    });
  return [
    ...ofProposals,
    ...mutesIn(proposals, wishes, harness).map((it): Decision => ({
      ...it,
      state: it.doneAt ? 'done' : 'muted',
      at: it.doneAt,
    })),
  ];
}

/** Those from comments, and those in the repository's file. A later pull request ends a `done`. */
export function mutesIn(proposals: Proposal[], { muted }: Wishes, { dismissed }: Harness): Mute[] {
  return [...muted, ...dismissed.map(importedIdentity)].filter(
    ({ id, doneAt }) =>
      !doneAt || !proposals.some(({ keys, at }) => keys.includes(id) && at > doneAt),
  );
}

export function removalKey(branch: string): string {
  return `remove ${branch}`;
}

export function compressionKey(path: string): string {
  return `compress ${path}`;
}
