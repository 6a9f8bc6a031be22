import type { Cluster } from '../cluster/cluster.ts';
import type { Standing } from '../effect/standing.ts';
import type { Rewrite } from '../harness/edit.ts';
import type { Harness } from '../harness/harness.ts';
import type { Audience } from '../report/pull-request.ts';
import type { Task } from '../retro/explain.ts';
import type { Weakness } from '../weakness.ts';
import type { Proposal, PullRequest, Milestone } from './proposal.ts';
import type { Revision, Wishes } from './wishes.ts';

/** All that the planner knows. */
export type RepositoryFacts = {
  now: Date;
  harness: Harness;
  defaultBranch: string;
  audience: Audience;
  /** Best first. */
  weaknesses: Weakness[];
  clusters: Cluster[];

  /** Oldest first. */
  proposals: Proposal[];
  /** Our open pull requests, and those of the unfinished proposals, by branch. */
  pullRequests: Map<string, PullRequest>;
  /** Of the merged changes that are still in the harness, by branch. */
  standings: Map<string, Standing>;
  /** For a rules section that has reached its budget. */
  compression?: Rewrite;
  wishes: Wishes;
  /** Those that retrospectives have named, newest first. */
  tasks: Task[];
  revision?: Revision;
  /** Sessions are still being critiqued, so the counts are about to change. */
  isEvidencePending: boolean;
  wasModelAway: boolean;
  /** In the last 30 days. Nothing without a model. */
  modelTokens?: number;
};

/** As much of them as a checkout has too. */
export type Overview = Pick<
  RepositoryFacts,
  | 'harness'
  | 'audience'
  | 'weaknesses'
  | 'clusters'
  | 'proposals'
  | 'standings'
  | 'wishes'
  | 'modelTokens'
>;

export type Commit = { files: Map<string, string>; message: string };

/** `proposal` is as it will be stored once the action is done. Each can be repeated safely. */
export type Action = { proposal: Proposal } & (
  | { type: 'open' | 'reapply'; commit: Commit }
  | { type: 'describe' | 'label' | 'discard' }
  | { type: 'comment' | 'withdraw'; milestone: Milestone; body: string }
);
