import { omit, uniq } from 'es-toolkit';
import type { Edit } from '../harness/files.ts';
import type { Harness } from '../harness/harness.ts';
import { countSources, countSourcesSince } from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import type { Counted, Entry, Ledger } from './entry.ts';
import { counted, entryFor, idsOf, isPartOfEntry, joinedSigns } from './entry.ts';
import type { Decision, Identity, Keyed } from './identity.ts';
import { hashOf, hashOfEdit, sinceDone } from './identity.ts';

const MOST_ENTRIES = 300;

/** A ledger's entries, and one for each weakness that is known only from outside it. */
export async function opened(
  { entries }: Ledger,
  known: Identity[],
  { record, harness }: { record: WorkRecord; harness: Harness },
): Promise<Counted[]> {
  const all = new Map(entries.map((it) => [it.id, it]));
  for (const identity of [...entries.filter((it) => it.causes), ...known]) {
    const { id, title = '', signs = [], hashes, causes } = identity;
    const own = all.get(entries.find((it) => it.aliases.includes(id))?.id ?? id);
    const old = causes && (await import('./former-causes.ts')).signsFor(causes, record, harness);
    const entry = own ?? entryFor({ id, by: 'model' });
    all.set(entry.id, {
      ...entry,
      title: entry.title || title,
      // What people have decided about keeps its signs, which a bare count does not.
      by: entry.by === 'count' && 'state' in identity ? 'fact' : entry.by,
      signs: joinedSigns([entry, { signs }, { signs: old ?? [] }]),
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
  const kept = new Set(all.toSorted((a, b) => weight(b) - weight(a)).slice(0, MOST_ENTRIES));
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
