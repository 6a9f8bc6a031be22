import type { Rewrite } from '../harness/edit.ts';
import type { Overview } from '../proposals/overview.ts';
import type { Milestone, Proposal, PullRequest } from '../proposals/proposal.ts';
import type { Task } from '../proposals/task.ts';
import type { Revision } from '../proposals/wishes.ts';

/** All that the planner knows. */
export type RepositoryFacts = Overview & {
  now: Date;
  defaultBranch: string;
  /** Our open pull requests, and those of the unfinished proposals, by branch. */
  pullRequests: Map<string, PullRequest>;
  /** For a rules section that has reached its budget. */
  compression?: Rewrite;
  /** The tasks that retrospectives have named, newest first. */
  tasks: Task[];
  revision?: Revision;
  /** Sessions are still being critiqued, so the counts are about to change. */
  isEvidencePending: boolean;
  wasModelAway: boolean;
};

export type Commit = { files: Map<string, string>; message: string };

/** `proposal` is as it will be stored once the action is done. Each can be repeated safely. */
export type Action = { proposal: Proposal } & (
  | { type: 'open' | 'reapply'; commit: Commit }
  | { type: 'describe' | 'label' | 'discard' }
  | { type: 'comment' | 'withdraw'; milestone: Milestone; body: string }
);
