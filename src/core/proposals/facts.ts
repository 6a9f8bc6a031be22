import type { Standing } from '../effect/standing.ts';
import type { Trial } from '../effect/trials.ts';
import type { Rewrite } from '../harness/edit.ts';
import type { Harness } from '../harness/harness.ts';
import type { Replay, Weakness } from '../ledger/weakness.ts';
import type { Format } from '../sessions/session.ts';
import type { DashboardState, Row } from './markers.ts';
import type { Audience, Proposal, PullRequest, Revision, Wishes } from './proposal.ts';
import type { Task } from './task.ts';

/** Whose sessions have reached the server lately. */
export type Coverage = {
  people: number;
  agents: Format[];
  lastUpload: string | null;
  /** They count among the `people`. A `login` is null where it may not be shown. */
  stopped: { login: string | null; lastUpload: string }[];
};

/** A repository's weaknesses, and all that decides their states. */
export type Decided = {
  harness: Harness;
  /** Best first. */
  weaknesses: Weakness[];
  /** Those of which the judge job, or another machine's `run`, has seen more. */
  carried?: { id: string; title: string; row: Row }[];
  /** Oldest first. */
  proposals: Proposal[];
  /** For each merged change that is still in the harness, by branch. */
  standings: Map<string, Standing>;
  /** One for each hook rule that only observes. */
  trials?: Trial[];
  wishes: Wishes;
  /** This is `harnessmith run`, which remembers no evidence and lacks other machines' sessions. */
  isStateless?: boolean;
};

/** What is known of a repository, both in the App and in a local checkout. */
export type Overview = Decided & {
  audience: Audience;
  /** Only a server has uploads. */
  coverage?: Coverage;
  /** Where people reach the server, if that is known. */
  publicUrl?: string;
  /** With no model: the review comments that nothing has read, and the pull requests that they are on. */
  unreadReviews?: { comments: number; pulls: number };
  /** Tokens used in the last 30 days. Absent without a model. */
  modelTokens?: number;
  /** What the reader should know of the last survey: what failed, and what was left out. */
  modelNotes?: string[];
};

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
