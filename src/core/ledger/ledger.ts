import { maxBy, omit, uniq, uniqBy } from 'es-toolkit';
import { remembering } from '../base/lists.ts';
import { shortHash } from '../base/text.ts';
import type { Edit } from '../harness/edit.ts';
import type { SectionMove } from '../harness/move.ts';
import type { MessageOccurrence, Occurrence } from '../record/occurrence.ts';
import { countSources, countSourcesSince, inOrderOfTime } from '../record/occurrence.ts';
import { occurrenceAt, type WorkRecord } from '../record/record.ts';
import { keyAt } from '../sessions/messages.ts';
import { occurrencesOf, type Sign } from '../signs.ts';
import { type Decision, type Draft, hashOf, hashOfEdit, type Identity } from './weakness.ts';
import type { Keyed, Named, NoChange, Replay, Ruling, SaidAt } from './weakness.ts';
import { sinceDone } from './weakness.ts';

const MOST = { entries: 300, signs: 12, replays: 100 };

/** What is remembered of a repository's weaknesses. It holds none of people's words. */
export type Ledger = {
  entries: Entry[];
  /** What the last survey read. The next is paid for only when there is news. */
  surveyed?: {
    at: string;
    /** A hash of its requests and its model. */
    basis: string;
    /** For each failure that recurs, how many sessions showed it. */
    counts: Record<string, number>;
    /** For each session, the line of its last message. */
    readTo: Record<string, number>;
    /** What did not fit. */
    leftOut?: string;
  };
  replays?: Replay[];
  /** The section that the model would move, if any, and a hash of those that it chose from. */
  move?: { basis: string; edit?: SectionMove };
  /** All the model's words in it rest on CI logs and reviews alone. */
  isFromGitHub?: boolean;
  /** Why the model's last judgement is incomplete. */
  failure?: { message: string; isTemporary: boolean };
};

export const EMPTY_LEDGER: Ledger = { entries: [] };

/** A mistake that code or a survey has named. */
export type Candidate = Named & {
  /** The messages that show it. */
  marks: Mark[];
  /** What to look for in the instruction files. */
  terms?: string[];
  /** Names a fact that no sign can find, such as a path that has moved. */
  fact?: string;
  /** What code alone says of a certain fact. It is worked out anew each time. */
  certain?: Certain;
};

export type Certain = { title?: string; occurrences?: Occurrence[]; saidAt?: SaidAt } & (
  { draft: Draft; instead?: undefined } | { draft?: undefined; instead: NoChange }
);

/** What code finds with no model. */
export type Fact = Certain & Partial<Candidate> & { title: string };

/** Where a message stands. It holds no text, so a person's words go when their session does. */
type Mark = Pick<MessageOccurrence, 'session' | 'line' | 'at' | 'isLabelled'>;

export type Entry = Omit<Candidate, 'certain'> &
  Pick<Identity, 'hashes' | 'causes'> & {
    /** Made once, from its first occurrence. */
    id: string;
    /** The ids of other weaknesses that turned out to be this one. */
    aliases: string[];
    ruling?: Ruling;
  };

/** An entry with what the record shows of it today. */
export type Counted = Entry & Candidate & Seen;
type Seen = { occurrences: Occurrence[] };

/** The editor may give the entry another title, so `certain` keeps code's own. */
export function factAsCandidate({ fact, signs = [], cure, terms, ...certain }: Fact): Candidate {
  return { by: 'fact', title: certain.title, fact, signs, cure, terms, marks: [], certain };
}

export function counted<T extends Candidate & Partial<Entry>>(it: T, record: WorkRecord): T & Seen {
  const occurrences = inOrderOfTime([
    ...it.marks.flatMap((mark) => occurrenceOf(mark, record) ?? []),
    ...(it.hashes ?? []).flatMap((hash) => byHash(record).get(hash) ?? []),
    ...(it.certain?.occurrences ?? []),
    ...occurrencesOf(it.signs, record),
  ]);
  return { ...it, occurrences };
}

const byHash = remembering(
  ({ messages, calls }: WorkRecord) =>
    new Map([...messages, ...calls].map((it) => [hashOf(it.key), it])),
);

function occurrenceOf(mark: Mark, record: WorkRecord): Occurrence | undefined {
  const { session, line, isLabelled } = mark;
  const found = occurrenceAt(record, session.id, line);
  if (found) return found.kind === 'message' ? { ...found, isLabelled } : found;
  // A review comment counts only while it stands on GitHub, and a session while it is in the window.
  if (!record.people.has(session.id)) return undefined;
  const gone = { quote: '(no longer at hand)', speaker: 'person' as const, before: [], next: [] };
  return { ...mark, ...gone, kind: 'message', key: keyAt(mark) };
}

/** An entry for a weakness of which only its identity is known. */
export function entryFor(known: Identity & Partial<Entry> & Pick<Entry, 'by'>): Entry {
  return { marks: [], aliases: [], ...known, title: known.title ?? '', signs: known.signs ?? [] };
}

export function idsOf({ id, aliases }: Entry): string[] {
  return [id, ...aliases];
}

export function markOf({ session, line, at }: Occurrence): Mark {
  return { session, line, at };
}

/** Puts a candidate in the ledger. It is a known weakness if half of its occurrences are that one's. */
export function entered(all: Counted[], candidate: Candidate, record: WorkRecord): Counted[] {
  const fresh = counted(candidate, record);
  const id = idFor(fresh);
  const isSame = (it: Counted): boolean => {
    // Another machine may have decided about it by its id alone.
    if (it.id === id && (fresh.fact || it.occurrences.length === 0)) return true;
    if (fresh.fact && it.fact === fresh.fact) return true;
    // Two findings that the editor has yet to see stay apart unless they are much the same. It can join them.
    const areUnseen = fresh.by === 'model' && it.by === 'model' && !it.ruling && !it.hashes;
    return isPartOfEntry(fresh, it) && (!areUnseen || isPartOfEntry(it, fresh));
  };
  const likeness = (it: Counted): number =>
    sharedBy(fresh, it) / (fresh.occurrences.length + it.occurrences.length || 1);
  const known = maxBy(all.filter(isSame), likeness);
  if (!known) return [...all, newEntry(fresh, all)];
  if (candidate.by === 'count' && known.occurrences.length > 0) return all;

  // A bare count gives way to what knows more. Signs that the editor has seen stay as they are.
  const kept = known.by === 'count' ? { ...known, ...candidate, hashes: [] } : known;
  const updated = {
    ...kept,
    title: ((kept.ruling || known.certain) && kept.title) || candidate.title,
    signs: kept.ruling && !candidate.certain ? kept.signs : joinedSigns([candidate, kept]),
    marks: joinedMarks([kept, candidate]),
    cure: kept.cure ?? candidate.cure,
    terms: kept.terms ?? candidate.terms,
    fact: kept.fact ?? candidate.fact,
    certain: kept.certain ?? candidate.certain,
  };
  return all.with(all.indexOf(known), counted(updated, record));
}

export function newEntry(fresh: Candidate & Seen, all: Counted[]): Counted {
  let id = idFor(fresh);
  while (all.some((it) => idsOf(it).includes(id))) id = shortHash(id);
  return { ...fresh, id, aliases: [] };
}

function idFor({ fact, occurrences }: Candidate & Seen): string {
  return shortHash(fact ?? occurrences[0]?.key ?? '');
}

export function isPartOfEntry(part: Seen, whole: Seen): boolean {
  return part.occurrences.length > 0 && 2 * sharedBy(part, whole) >= part.occurrences.length;
}

const keysOf = remembering((all: Occurrence[]) => new Set(all.map((it) => it.key)));

/** Every pair of entries is compared, so this goes through the shorter list. */
function sharedBy({ occurrences: a }: Seen, { occurrences: b }: Seen): number {
  const [few, keys] = a.length < b.length ? [a, keysOf(b)] : [b, keysOf(a)];
  return few.filter(({ key }) => keys.has(key)).length;
}

export function joinedSigns(all: Pick<Entry, 'signs'>[]): Sign[] {
  const signs = all.flatMap((it) => it.signs);
  const fieldsOf = (it: Sign): unknown[] => [it.command, it.output, it.unless, it.folder, it.among];
  return uniqBy(signs, (it) => fieldsOf(it).join('\n')).slice(0, MOST.signs);
}

export function joinedMarks(all: Pick<Entry, 'marks'>[]): Mark[] {
  const marks = all.flatMap((it) => it.marks);
  return uniqBy([...marks.filter(({ isLabelled }) => isLabelled), ...marks], keyAt);
}

/** A ledger's entries, and one for each weakness that is known only from outside it. */
export function opened({ entries }: Ledger, known: Identity[], record: WorkRecord): Counted[] {
  const all = new Map(entries.map((it) => [it.id, it]));
  for (const identity of known) {
    const { id, title = '', signs = [], hashes } = identity;
    const own = all.get(entries.find((it) => it.aliases.includes(id))?.id ?? id);
    const entry = own ?? entryFor({ id, by: 'model' });
    all.set(entry.id, {
      ...entry,
      title: entry.title || title,
      // What people have decided about keeps its signs, which a bare count does not.
      by: entry.by === 'count' && 'state' in identity ? 'fact' : entry.by,
      signs: joinedSigns([entry, { signs }]),
      hashes: uniq([...(entry.hashes ?? []), ...(hashes ?? [])]),
    });
  }
  return [...all.values()].map((it) => counted(it, record));
}

/** The ids that a weakness answers to: its own, and those of the decisions that hold for it. */
export function keysFor(it: Counted, all: Counted[], decisions: Decision[], edit?: Edit): string[] {
  const facts = [it.fact && hashOf(it.fact), edit && hashOfEdit(edit)];
  const holdsFor = ({ id, hashes = [] }: Decision): boolean => {
    if (hashes.some((hash) => facts.includes(hash))) return true;
    const decided = all.find((other) => idsOf(other).includes(id));
    if (!decided) return false;
    // A later survey may cite more messages than the first did.
    const isCited = decided.signs.length === 0 && decided.occurrences.length > 1;
    return isPartOfEntry(it, decided) || (isCited && isPartOfEntry(decided, it));
  };
  return uniq([...idsOf(it), ...decisions.filter(holdsFor).map(({ id }) => id)]);
}

export function decisionOn({ keys }: Keyed, decisions: Decision[]): Decision | undefined {
  return decisions.findLast(({ id }) => keys.includes(id));
}

/** Whether a decision stands, so that no change would be proposed. */
export function isSettled(it: Counted, decision: Decision, threshold: number): boolean {
  const { at, state } = decision;
  if (!at) return true;
  if (state !== 'done') return countSourcesSince(it.occurrences, at) < threshold;
  return countSources(sinceDone({ ...decision, doneAt: at }, it.occurrences)) < threshold;
}

/** What is worth remembering. An entry that this record does not show may be in the next one. */
export function entriesOf(all: Counted[]): Entry[] {
  const weight = ({ by, occurrences }: Counted): number =>
    Number(by !== 'count') + Number(occurrences.length > 0) * 2;
  const kept = new Set(all.toSorted((a, b) => weight(b) - weight(a)).slice(0, MOST.entries));
  return all.filter((it) => kept.has(it)).map((it) => omit(it, ['occurrences', 'certain']));
}

/** Without any trace of some sessions. Any of the model's words may describe them, so it is asked again. */
export function withoutSessions(ledger: Ledger, ids: string[]): Ledger {
  const entries = ledger.entries.flatMap((it) => {
    const { id, aliases, by, hashes, causes, labelledTo } = it;
    const marks = it.marks.filter(({ session }) => !ids.includes(session.id));
    // What code has named is named again from the sessions that are left.
    if (by !== 'model' || (marks.length === 0 && it.marks.length > 0)) return [];
    return { id, aliases, by, hashes, causes, labelledTo, marks, title: '', signs: [] };
  });
  return { entries, replays: ledger.replays, move: ledger.move };
}

export function withReplay(ledger: Ledger, replay: Replay): Ledger {
  return { ...ledger, replays: [...(ledger.replays ?? []), replay].slice(-MOST.replays) };
}
