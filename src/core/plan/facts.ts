import type { Passed } from '../door.ts';
import type { Standing } from '../effect/standing.ts';
import type { Rewrite } from '../harness/edit.ts';
import type { Replay } from '../ledger/weakness.ts';
import type { DashboardState } from '../proposals/memory.ts';
import type { Overview } from '../proposals/overview.ts';
import type { Milestone, Proposal, PullRequest, Worded } from '../proposals/proposal.ts';
import type { Task } from '../proposals/task.ts';

/** What a round of `run` has in place of a lasting store. */
export type Memory = {
  state: DashboardState;
  /** It reads little or no evidence, so it only does what people have asked for. */
  isBrief: boolean;
  hasModel: boolean;
  /** In an Actions job, a hash of the evidence that GitHub holds. */
  evidence?: string;
  /** Some of that could not be read. */
  hasGaps?: boolean;
  /** Reading it again would cost enough to open a dashboard for, whose marker spares the next round that. */
  wasCostly?: boolean;
};

/** A change that was reworded on request. `key` identifies the comment that asked. */
export type Revision = { branch: string; key: string; change: Worded };

type Viewed = 'weaknesses' | 'audience' | 'coverage' | 'trials' | 'unreadReviews' | 'modelNotes';

/** What the judge job works out from the evidence, and stores for the reconcile job. */
export type Judged = Pick<Overview, Viewed> & {
  standings: [branch: string, Standing][];
  /** A shorter wording for a rules section that has reached its budget. */
  compression?: Rewrite;
  /** The order that the judge job has seen, with the rewording that it asks for, or why that cannot be had. */
  order?: { key: string; revision?: Revision; refusal?: string };
  replays?: Replay[];
  /** Sessions are still being critiqued, so the counts are about to change. */
  isEvidencePending: boolean;
  wasModelAway: boolean;
  /** A hash of what it took the repository to be. */
  stamp: string;
};

/** All that the planner knows. */
export type RepositoryFacts = Overview &
  Omit<Judged, 'standings' | 'stamp'> & {
    now: Date;
    memory?: Memory;
    defaultBranch: string;
    /** The App's open pull requests, and the pull requests of unfinished proposals, by branch. */
    pullRequests: Map<string, PullRequest>;
    /** The tasks that retrospectives have named, newest first. */
    tasks: Task[];
  };

export type Commit = { files: Map<string, string>; message: Passed<'repository'> };

/** One write to GitHub, safe to repeat. `proposal` is what to store once the write is done. */
export type Action = { proposal: Proposal } & (
  | { type: 'open' | 'reapply'; commit: Commit }
  | { type: 'describe' | 'label' | 'discard' }
  | { type: 'comment' | 'withdraw'; milestone: Milestone; body: string }
);
