import type { Reader } from '../door.ts';
import type { Standing } from '../effect/standing.ts';
import type { Trial } from '../effect/trials.ts';
import type { Harness } from '../harness/harness.ts';
import type { Weakness } from '../ledger/weakness.ts';
import type { Format } from '../sessions/session.ts';
import type { Row } from './memory.ts';
import type { Proposal } from './proposal.ts';
import type { Wishes } from './wishes.ts';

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
