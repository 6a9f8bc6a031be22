import type { Rewrite } from '../harness/edit.ts';
import type { Overview } from '../proposals/overview.ts';
import type { Milestone, Proposal, PullRequest } from '../proposals/proposal.ts';
import type { Task } from '../proposals/task.ts';
import type { Revision } from '../proposals/wishes.ts';
import type { Rename } from '../remedy/renames.ts';
import type { Replay } from '../remedy/after-replay.ts';

/** All that the planner knows. */
export type RepositoryFacts = Overview & {
  now: Date;
  defaultBranch: string;
  /** The App's open pull requests, and the pull requests of unfinished proposals, by branch. */
  pullRequests: Map<string, PullRequest>;
  /** A shorter wording for a rules section that has reached its budget. */
  compression?: Rewrite;
  renames: Rename[];
  /** The tasks that retrospectives have named, newest first. */
  tasks: Task[];
  revision?: Revision;
  replays?: Replay[];
  /** Sessions are still being critiqued, so the counts are about to change. */
  isEvidencePending: boolean;
  wasModelAway: boolean;
};

export type Commit = { files: Map<string, string>; message: string };

/** One write to GitHub, safe to repeat. `proposal` is what to store once the write is done. */
export type Action = { proposal: Proposal } & (
  | { type: 'open' | 'reapply'; commit: Commit }
  | { type: 'describe' | 'label' | 'discard' }
  | { type: 'comment' | 'withdraw'; milestone: Milestone; body: string }
);
