import type { Passed, Reader } from '../door.ts';
import { type Merged, mergeOf } from '../effect/merge.ts';
import type { Measured, Standing } from '../effect/standing.ts';
import type { Trial } from '../effect/trials.ts';
import type { Rewrite } from '../harness/edit.ts';
import type { Harness } from '../harness/harness.ts';
import type { Change, Mute, Replay, Weakness } from '../ledger/weakness.ts';
import type { Citation } from '../record/occurrence.ts';
import type { Format } from '../sessions/session.ts';
import type { DashboardState, Row } from './markers.ts';
import type { Task } from './task.ts';

/** A change as it is stored. Its diff depends on the day's files. */
export type Worded = Omit<Change, 'diff'>;

/** A change that could become a pull request. Merging or declining it applies to any weakness with one of its `keys`. */
export type Offer = Pick<Measured, 'keys' | 'exposure' | 'follows'> & {
  title: string;
  body: string;
  weakness: Weakness['identity'];
  change: Worded;
  /** The sessions or CI changes that are the evidence, for the commit message. */
  sources: string[];
  citations: Citation[];
  /** A person asked for this change or reopened it, so it needs no more evidence. */
  isWanted?: boolean;
};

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
export function tracked(old: Proposal, pull: PullRequest | undefined, harness: Harness): Proposal {
  if (!pull || pull.state === old.state) return old;
  const isReopened = old.state === 'closed' && pull.state === 'open';
  return {
    ...old,
    state: pull.state,
    number: pull.number,
    isWanted: old.isWanted || isReopened,
    withdrawal: pull.state === 'closed' ? old.withdrawal : undefined,
    merge: pull.merged && mergeOf(old.change.edit, pull.merged, harness),
  };
}

export function removalKey(branch: string): string {
  return `remove ${branch}`;
}

export function compressionKey(path: string): string {
  return `compress ${path}`;
}

export const NO_WISHES: Wishes = { muted: [], wanted: [] };
export const COMPRESSION = 'compress';

/** What people have asked for in comments. Stored with the repository. */
export type Wishes = {
  muted: Mute[];
  /** Ids of weaknesses or tasks, or `COMPRESSION`. An id stays until its pull request opens. */
  wanted: string[];
  /** People's own lines for some of the wanted weaknesses, oldest first. */
  lines?: { id: string; line: string }[];
};

export type Audience = {
  /** The independent sessions that were looked at. */
  sessionCount: number;
  /** The agents' reviewed pull requests that were looked at. */
  reviewCount?: number;
  ciFailures?: number;
  to: Reader;
  modelUse: 'full' | 'partial' | 'none';
};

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
