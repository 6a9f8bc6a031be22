import type { Passed, Reader } from '../door.ts';
import { type Merged, mergeOf } from '../effect/merge.ts';
import type { Measured } from '../effect/standing.ts';
import type { Harness } from '../harness/harness.ts';
import type { Change, Mute, Weakness } from '../ledger/weakness.ts';
import type { Citation } from '../record/occurrence.ts';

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

export function isWanted(id: string, wanted: string[]): boolean {
  return wanted.some((prefix) => id.startsWith(prefix));
}

export function lineFor(id: string, { lines }: Wishes): string | undefined {
  return lines?.findLast((it) => id.startsWith(it.id))?.line;
}

export type Audience = {
  /** The independent sessions that were looked at. */
  sessionCount: number;
  /** The agents' reviewed pull requests that were looked at. */
  reviewCount?: number;
  ciFailures?: number;
  to: Reader;
  modelUse: 'full' | 'partial' | 'none';
};

/** A change that was reworded on request. `key` identifies the comment that asked. */
export type Revision = { branch: string; key: string; change: Worded };

export type Commit = { files: Map<string, string>; message: Passed<'repository'> };

/** One write to GitHub, safe to repeat. `proposal` is what to store once the write is done. */
export type Action = { proposal: Proposal } & (
  | { type: 'open' | 'reapply'; commit: Commit }
  | { type: 'describe' | 'label' | 'discard' }
  | { type: 'comment' | 'withdraw'; milestone: Milestone; body: string }
);
