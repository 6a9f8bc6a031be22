import type { Group } from '../causes/groups.ts';
import type { Edit } from '../harness/files.ts';
import type { RuleDraft, TestedRule } from '../harness/rules-file.ts';
import type { Session } from '../sessions/session.ts';
import type { CallPattern } from './track-record.ts';

/** An edit that has passed every limit, with what a reviewer needs to judge it. */
export type Change = {
  edit: Edit;
  headline: string;
  /** Why this is the place to change, in a sentence. */
  why?: string;
  diff: string;
  addedTokens: number;
  warnings: string[];
  proof?: Proof;
  replay?: ReplayResult;
  /** The model worded it. Otherwise code would come to the same change again. */
  isByModel?: boolean;
  /** The model has yet to look at it, so it is not proposed. */
  isUnreviewed?: boolean;
  /** It enforces or drops a hook rule that has only observed. */
  endsTrial?: boolean;
};

/** A hook rule's backtest, and what comes with the rule. */
export type Proof = {
  sessions: number;
  hits: number;
  passed: number;
  /** How many of the hits. Release 0.1 did not count them. */
  needless?: number;
  replaces?: TestedRule;
  bringsGuard: boolean;
  updatesGuard?: boolean;
};

/** At how many moments a model did something, without a line and with it. */
export type Counts = { moments: number; without: number; with: number };

export type ReplayResult = {
  model: string;
  /** The mistake's repeats. */
  mistake: Counts;
  /** At how many of those moments it did the right thing without the line, and not just something else. */
  unaided: number;
  /** The commands that were right, and were kept. */
  right: Counts;
};

/** What to do about a group. `state` says how it came to that. */
export type Verdict =
  | { verdict: 'change'; state: 'ready'; change: Change }
  /** A hook for the rule at `ignoredAt`, a `path:line` that agents ignore. */
  | { verdict: 'change'; state: 'enforced'; change: Change; ignoredAt: string }
  | NoChange;

export type NoChange = { reason: string; change?: undefined } & (
  | { verdict: 'tell'; state: 'for a person' }
  /** A person can act on it, and the model may find the words. */
  | { verdict: 'tell'; state: 'unworded' }
  /** Agents ignore a rule that no hook can enforce. */
  | { verdict: 'tell'; state: 'ignored'; ignoredAt: string }
  /** A line was found, and the rules section of `path` is full. */
  | { verdict: 'tell'; state: 'no room'; path: string }
  /** The harness has said it since, and agents have not gone on. */
  | { verdict: 'wait'; state: 'covered'; coveredAt?: string }
  /** Too few sessions, too mild for the settings, or a line would cost more than it saves. */
  | { verdict: 'wait'; state: 'slight' }
  | { verdict: 'wait'; state: 'no fix' }
  /** It is part of any agent's work, as a red test is. */
  | { verdict: 'wait'; state: 'routine' }
);

/** What goes wrong, as a maintainer would say it. */
export type Summary = {
  title: string;
  /** The command or path that all the findings share. */
  subject?: string;
  /** How often the subject worked. */
  successes?: number;
  /** The calls that its rule warns of. If they often work, the rule is wrong. */
  warnsOf?: CallPattern;
  /** Its rule as a hook, for when prose has failed or is not needed. */
  hook?: RuleDraft;
  /** Its line has been replayed, also if that gave no result. */
  isReplayed?: boolean;
  /** The whole sessions of its findings that are still at hand, by id, for telling what happened. */
  sessions?: Map<string, Session>;
};

export type Weakness = Group & Verdict & Summary;

export function tell(
  reason: string,
  state: 'for a person' | 'unworded' = 'for a person',
): NoChange {
  return { verdict: 'tell', state, reason };
}

export function wait(
  state: Extract<NoChange, { verdict: 'wait' }>['state'],
  reason: string,
): NoChange {
  return { verdict: 'wait', state, reason };
}

/** Whether the harness has a line against it already. */
export function isCovered({ state }: Verdict): boolean {
  return state === 'covered' || state === 'ignored';
}

/** Whether the model might find a fix where code found none. */
export function mayHaveFix({ state }: Verdict): boolean {
  return state === 'no fix' || state === 'unworded' || state === 'ignored';
}

/** The weaknesses that are worth a person's attention. */
export function withoutRoutine(weaknesses: Weakness[]): Weakness[] {
  return weaknesses.filter(({ state }) => state !== 'routine');
}
