import { z } from 'zod';
import { shortHash } from '../base/text.ts';
import { type Amendment, type Edit, wordingOf } from '../harness/edit.ts';
import type { Harness } from '../harness/harness.ts';
import type { SectionMove } from '../harness/move.ts';
import { matcherOf, type RuleDraft, type TestedRule } from '../harness/rules-file.ts';
import type { RepositorySettings } from '../harness/settings.ts';
import { inOrderOfTime, type Occurrence } from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import { type Recency, type Sign, signSchema } from '../signs.ts';

export const WORTHS = ['high', 'medium', 'low'] as const;
type Worth = (typeof WORTHS)[number];

export type RecordAndHarness = { record: WorkRecord; harness: Harness };

/** What a mistake is called, and how code finds it. */
export type Named = {
  /** A bare `count` of a line that recurs, a certain `fact`, or the `model`'s finding. */
  by: 'count' | 'fact' | 'model';
  title: string;
  signs: Sign[];
  /** Text in a command that does the same job rightly. */
  cure?: string;
  /** For each session, the last line up to which every message was checked against it. */
  labelledTo?: Record<string, number>;
};

/** A line that already says the right thing. It is found by its text, since it may move. */
export type SaidAt = { path: string; text: string };

/** A change as its author gives it, before the gate. It has lines, a hook rule or a move. */
export type Draft = {
  /** What the diff does, in a few words, for the pull request's title. */
  headline: string;
  why?: string;
  amendments?: Amendment[];
  /** A new line. Without a `path`, it goes where the agents that erred will load it. */
  addition?: { rule: string; path?: string };
  /** `allows` are commands that it must let through. */
  hook?: { rule: RuleDraft; allows?: string[] };
  move?: SectionMove;
};

/** What the editor has said of a weakness. It is stored, and applied to each day's evidence. */
export type Ruling = {
  /** `unanswered`: the model gave no verdict, or a change that the gate refused twice. */
  verdict: 'change' | 'tell' | 'covered' | 'none' | 'unanswered';
  worth: Worth;
  /** Its place in the editor's list. */
  rank: number;
  why: string;
  draft?: Draft;
  saidAt?: SaidAt;
  /** What the editor saw: a hash of the instruction files, and how many sources there were. */
  harness: string;
  sources: number;
  /** How many lines named all that the new line names. One more shows that a person has written it. */
  namedBy?: number;
  /** It was told that a person wants a change. */
  wasWanted?: boolean;
};

/** An edit that has passed the gate, with what a reviewer needs to judge it. */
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
  /** The model or a person worded it. Otherwise code would come to the same change again. */
  isByModel?: boolean;
  /** It enforces or drops a hook rule that has only observed. */
  endsTrial?: boolean;
};

/** A hook rule's backtest, and what comes with the rule. */
export type Proof = Record<'sessions' | 'hits' | 'passed', number> & {
  /** How many of the hits. */
  needless?: number;
  replaces?: TestedRule;
  bringsGuard: boolean;
  updatesGuard?: boolean;
};

/** At how many moments a model did something, without a line and with it. */
export type Repeats = { moments: number; without: number; with: number };

export type ReplayResult = {
  model: string;
  /** The mistake's repeats. */
  mistake: Repeats;
  /** At how many of those moments it did the right thing without the line, and not just something else. */
  unaided: number;
  /** The commands that were right, and were kept. */
  right: Repeats;
};

/** A replay as it is stored. It holds counts, and nothing of a session. */
export type Replay = {
  /** The line's `hashOfEdit`. For a merged line it is its `removalKey`, with a result only if it is outgrown. */
  basis: string;
  /** Absent if it had no moment, or the model answered for none. */
  result?: ReplayResult;
};

/** As for an effect, a line works if at most a third of the mistake is left. One answer rejects none. */
export function outcomeOfReplay({ mistake }: ReplayResult): 'supports' | 'nothing' | 'rejects' {
  if (mistake.without === 0) return 'nothing';
  if (3 * mistake.with <= mistake.without) return 'supports';
  return mistake.with > 1 ? 'rejects' : 'nothing';
}

export type Verdict = { verdict: 'change'; state: 'ready'; change: Change } | NoChange;

export type NoChange = { reason: string; change?: undefined } & (
  | { verdict: 'tell'; state: 'for a person' }
  /** A line was found, and the rules section of `path` is full. */
  | { verdict: 'tell'; state: 'no room'; path: string }
  | { verdict: 'wait'; state: WaitState }
);

/**
 * `covered`: the harness says it. `slight`: too few sessions, or not worth a line. `no fix`: only
 * counted. `routine`: part of any agent's work, or another weakness's, and listed only in JSON.
 */
type WaitState = 'covered' | 'stopped' | 'slight' | 'no fix' | 'routine';

/** A mistake that recurs, with its counts and its verdict. Everything that is shown comes from these. */
export type Weakness = Named &
  Keyed &
  Recency &
  Verdict & {
    id: string;
    /** Oldest first. Empty for a path that has moved, which takes no session to know. */
    occurrences: Occurrence[];
    /** How many independent sessions, changes or pull requests show it. */
    sources: number;
    worth?: Worth;
    /** The `path:line` that says the right thing already. Unless the verdict is `wait`, agents ignore it. */
    saidAt?: string;
    /** Its line has been replayed, also if that gave no result. */
    isReplayed?: boolean;
    identity: Identity & { title: string };
  };

export function tell(reason: string): NoChange {
  return { verdict: 'tell', state: 'for a person', reason };
}

export function wait(state: WaitState, reason: string): NoChange {
  return { verdict: 'wait', state, reason };
}

/** The occurrences of every weakness that a decision holds for. */
export function occurrencesAbout(subject: Keyed, weaknesses: Weakness[]): Occurrence[] {
  const own = weaknesses.filter((it) => sharesKey(it, subject));
  return inOrderOfTime(own.flatMap(({ occurrences }) => occurrences));
}

/** Low gets no pull request unless a person asks. */
export function isTooMild(worth: Worth, { minimumSeverity }: RepositorySettings): boolean {
  return worth === 'low' || (worth === 'medium' && minimumSeverity === 'major');
}

const KEPT_HASHES = 30;

/** What a weakness is known by outside its ledger: in a proposal, a mute or a dismissal. Anyone may read it. */
export const identitySchema = z.object({
  id: z.string(),
  title: z.string().optional(),
  signs: z.array(signSchema).optional(),

  /** Of some of its occurrences, of the fact that it rests on, and of its change. */
  hashes: z.array(z.string()).optional(),
  /** What an earlier format knew it by. Only the importer reads these. */
  causes: z.array(z.string()).optional(),
});
export type Identity = z.infer<typeof identitySchema>;

/** With `doneAt`, a person has dealt with it, and it holds only until the weakness comes back. */
export type Mute = Identity & { doneAt?: string };

/** A weakness that people have decided about, or have before them. */
export type Decision = Identity & {
  state: 'open' | 'merged' | 'declined' | 'muted' | 'done' | 'withdrawn';
  /** When it was merged, withdrawn or marked done. Enough occurrences after that open the question again. */
  at?: string;
  /** What its pull request changed, in words. */
  change?: string;
  /** Its effect can only be measured in people's messages. */
  isWatched?: boolean;
};

/** Whatever a decision can hold for. `keys` are ids of weaknesses, or name a removal, a compression or a task. */
export type Keyed = { keys: string[] };

export function sharesKey(a: Keyed, b: Keyed): boolean {
  return a.keys.some((key) => b.keys.includes(key));
}

export function hashOf(text: string): string {
  return shortHash(text, 16);
}

/** Where a hash of the words themselves could be guessed, this is one of where they stand. */
export function hashesOf(occurrences: Occurrence[]): string[] {
  return occurrences.slice(-KEPT_HASHES).map(({ key }) => hashOf(key));
}

/** What has occurred since a `done`. A session with no times is new if the `done` does not know it. */
export function sinceDone({ doneAt = '', hashes = [] }: Mute, all: Occurrence[]): Occurrence[] {
  const known = all.flatMap((it) => (hashes.includes(hashOf(it.key)) ? it.session.rootId : []));
  const knowsAll = hashes.length > 0 && hashes.length < KEPT_HASHES;
  // A saved CI log is known only by its path, which may change.
  const isUnknown = ({ kind, session }: Occurrence): boolean =>
    knowsAll && kind !== 'ci' && !known.includes(session.rootId);
  return all.filter((it) => (it.at ? Date.parse(it.at) > Date.parse(doneAt) : isUnknown(it)));
}

/** Two edits with the same wording are the same change, whichever weakness they were written for. */
export function hashOfEdit(edit: Edit): string {
  return hashOf(wordingOf(edit));
}

/** Enforcing and dropping an observing rule share this key, so that closing one pull request answers both. */
export function trialKey(rule: TestedRule): string {
  return `observe ${hashOf(matcherOf(rule))}`;
}
