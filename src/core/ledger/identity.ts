import { shortHash } from '../base/text.ts';
import { type Edit, wordingOf } from '../harness/files.ts';
import { matcherOf, type TestedRule } from '../harness/rules-file.ts';
import type { Occurrence } from '../record/occurrence.ts';
import type { Sign } from '../signs.ts';

const KEPT_HASHES = 30;

/** What a weakness is known by outside its ledger: in a proposal, a mute or a dismissal. Anyone may read it. */
export type Identity = {
  id: string;
  title?: string;
  signs?: Sign[];
  /** Of some of its occurrences, of the fact that it rests on, and of its change. */
  hashes?: string[];
  /** What an earlier format knew it by. Only the importer reads these. */
  causes?: string[];
};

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
  const known = all
    .filter(({ key }) => hashes.includes(hashOf(key)))
    .map((it) => it.session.rootId);
  const knowsAll = hashes.length > 0 && hashes.length < KEPT_HASHES;
  // A saved CI log is known only by its path, which may change.
  return all.filter(({ at, kind, session }) =>
    at
      ? Date.parse(at) > Date.parse(doneAt)
      : knowsAll && kind !== 'ci' && !known.includes(session.rootId),
  );
}

/** Two edits with the same wording are the same change, whichever weakness they were written for. */
export function hashOfEdit(edit: Edit): string {
  return hashOf(wordingOf(edit));
}

/** Enforcing and dropping an observing rule share this key, so that closing one pull request answers both. */
export function trialKey(rule: TestedRule): string {
  return `observe ${hashOf(matcherOf(rule))}`;
}
