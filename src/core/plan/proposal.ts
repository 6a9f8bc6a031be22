import type { Effect } from '../effect/effect.ts';
import type { Exposure } from '../effect/exposure.ts';
import { type Merge, type Merged, mergeOf, remainsOf } from '../effect/merge.ts';
import type { Observation } from '../effect/observe.ts';
import type { Harness } from '../harness/harness.ts';
import type { Answer } from '../remedy/answers.ts';
import type { Citation } from '../report/citations.ts';
import type { Change } from '../weakness.ts';

/** Every branch of ours starts with this. */
export const BRANCH_PREFIX = 'harnessmith/';

export type PullRequestText = { title: string; body: string };

/** A change that could become a pull request. */
export type Candidate = PullRequestText & {
  weakness: { id: string; title: string };
  /** The answer to a proposal holds for any weakness that has one of these causes. */
  causes: string[];
  change: Omit<Change, 'diff'>;
  /** The sessions or changes behind it, for the commit's message. */
  sources: string[];
  /** A removal or a compression has none, and no effect is measured. */
  exposure?: Exposure;
  follows?: Predecessor;
  citations: Citation[];
  /** A person has asked for it or reopened it, so it needs no more evidence. */
  isWanted?: boolean;
};

/** The pull request after which a weakness came back. */
export type Predecessor = { number: number; at: string; wasMerged: boolean };

export type Withdrawal = { at: string; reason: string; isFixed: boolean };

/** What is written once to a pull request. */
export type Milestone = 'labels' | 'declined' | 'hands-off' | 'withdrawn' | 'effect';

/** A pull request of ours. It is stored as `opening` before anything is written to GitHub. */
export type Proposal = Candidate & {
  branch: string;
  base: string;
  state: 'opening' | 'refused' | PullRequest['state'];
  /** When it was opened, or refused. */
  at: string;
  number?: number;
  /** Each is stored before the branch moves to it. Any other head is a person's. */
  commits: string[];
  done: Milestone[];
  /** What GitHub said when it refused the pull request, or a later write to it. */
  refusal?: string;
  /** A ruleset forbids forced pushes, so the branch stays as it is. */
  isFrozen?: boolean;
  withdrawal?: Withdrawal;
  /** The comment for which it was last reworded. */
  revisedFor?: string;
  merge?: Merge;
  observations?: Observation[];
  /** `upTo` is the start of the newest source that it counted. */
  report?: { effect: Effect; upTo: string };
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

/** The proposal, with what people have done to its pull request. */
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

export function answersIn(proposals: Proposal[], harness: Harness): Answer[] {
  return proposals
    .filter(({ state }) => state !== 'refused')
    .map(({ causes, merge, withdrawal }) => {
      const remains = merge && remainsOf(merge, harness);
      const [line] = remains?.lines ?? [];
      return { causes, line, at: line || remains?.rule ? merge?.at : withdrawal?.at };
    });
}
