import { uniq } from 'es-toolkit';
import { groupBy } from '../base/lists.ts';
import { shortHash } from '../base/text.ts';
import type { Edit } from '../harness/files.ts';
import { keyOfCall } from '../record/calls.ts';
import type { CallOccurrence, Deed, Occurrence } from '../record/occurrence.ts';
import { sealed } from './former-causes.ts';
import { hashOfEdit, type Identity, type Keyed, trialKey } from './identity.ts';
import { type Entry, entryFor, joinedMarks, type Ledger } from './ledger.ts';
import type { Replay } from './weakness.ts';

// Formats 1 and 2 stored decisions under causes: fingerprints of a failure, or hashes of those.
// This file gives such a decision today's shape, and `former-causes.ts` finds its occurrences.
// No other code knows of earlier formats.

type Caused = { id: string; title?: string; causes?: string[] };
type Rate = { hits: number; of: number };
type OldProposal = {
  weakness: Caused & { title: string };
  causes?: string[];
  exposure?: unknown;
  change: { edit: Edit; endsTrial?: boolean };
  periods?: { to: string }[];
  observations?: { id: string; startedAt?: string }[];
  report?: { upTo: string; effect: { before: Rate; after: Rate; byTime: number } };
};

/** A mute, a dismissal, or a retrospective's weakness. One of today's passes unchanged. */
export function importedIdentity<T extends Caused>(old: T): T & Identity {
  if (!old.causes || 'hashes' in old) return old;
  const causes = uniq(old.causes.map(sealed));
  // A fact that has no sign, such as a skipped check, has the same hash today.
  return { ...old, causes, hashes: causes.map((it) => it.slice(1)) };
}

/** For an order that waits, or a branch whose pull request has no marker. They name only an id. */
export function identityOfId(id: string, title = ''): Identity {
  return importedIdentity({ id, title, causes: [`#${id}`] });
}

/** A stored proposal, or the state in a marker. One of today's passes unchanged. */
export function importedProposal<T extends OldProposal>(old: T): Omit<T, 'causes'> & Keyed {
  const { causes, ...proposal } = old.causes ? withDays(withPeriods(old)) : old;
  if (!causes) return proposal as Omit<T, 'causes'> & Keyed;
  const { edit, endsTrial } = old.change;
  const trial = endsTrial && 'rule' in edit && edit.kind !== 'add' ? [trialKey(edit.rule)] : [];
  if (edit.kind === 'agent') return { ...proposal, keys: [old.weakness.id] };
  // A removal and a compression have the same keys today. A moved path has no exposure.
  if (!old.exposure && edit.kind !== 'amend') return { ...proposal, keys: causes };
  const identity = importedIdentity({ ...old.weakness, causes });
  const weakness = { ...identity, hashes: [...(identity.hashes ?? []), hashOfEdit(edit)] };
  return { ...proposal, weakness, keys: [...trial, weakness.id] };
}

/** A proposal lost its observations once its effect was reported, so the report stands in for them. */
function withPeriods<T extends OldProposal>(old: T): T {
  if (old.periods || !old.report) return old;
  const { before, after, byTime } = old.report.effect;
  const sizes = { before: before.of, after: after.of, loaded: after.of, byTime, stopped: 0 };
  const counts = { ...sizes, hitsBefore: before.hits, hitsAfter: after.hits };
  return { ...old, periods: [{ from: '', to: old.report.upTo, ...counts }] };
}

/** An observation had its source's id and time, and could also be part of a period. */
function withDays<T extends OldProposal>(old: T): T {
  const end = old.periods?.at(-1)?.to ?? '';
  const observations = old.observations?.flatMap(({ id, startedAt = '', ...rest }) =>
    startedAt > end ? { ...rest, id: shortHash(id), day: startedAt.slice(0, 10) } : [],
  );
  return observations ? { ...old, observations } : old;
}

type OldFinding = Pick<Occurrence, 'session' | 'line' | 'at' | 'quote'> & {
  foundBy: string;
  cause: string;
  callId?: string;
  subject?: string;
  folder?: string;
  recovery?: { line: number; subject: string };
  cost: { ms: number };
};

/** A session's stored findings as the record's failures. They stand in once its transcript has expired. */
export function importedFailures(findings: OldFinding[]): CallOccurrence[] {
  const failures = findings.filter(({ foundBy }) => foundBy === 'failure');
  return failures.map(({ session, line, at, quote, subject = '', recovery, ...old }) => {
    const shell = { kind: 'shell', tool: 'shell', folder: old.folder ?? '.' } as const;
    const call: Deed = { ...shell, line, text: subject, outcome: 'failed', output: quote };
    const next: Deed[] = recovery
      ? [{ ...shell, line: recovery.line, text: recovery.subject, outcome: 'ok', output: '' }]
      : [];
    const place = { key: keyOfCall(session, { id: old.callId ?? '' }), session, line, at, quote };
    return { ...place, kind: 'call', speaker: 'tool', call, ms: old.cost.ms, next };
  });
}

export type OldSurvey = {
  topics: (Pick<Entry, 'title' | 'marks' | 'labelledTo'> & { cause: string; causes: string[] })[];
  replays?: Replay[];
};

/** The ledger for what the model had found. `idOf` gives the id of the weakness that had a cause. */
export function importedLedger(
  { topics, replays }: OldSurvey,
  findings: OldFinding[],
  wanted: Identity[],
  idOf: (cause: string) => string | undefined,
): Ledger {
  const ofTopics = topics.map(({ cause, title, marks, labelledTo }) => {
    return { id: idOf(cause) ?? shortHash(cause), title, marks, labelledTo };
  });
  const ofCritiques = findings.flatMap(({ foundBy, cause, session, line, at }) => {
    const id = foundBy === 'model' && idOf(cause);
    return id ? { id, marks: [{ session, line, at }] } : [];
  });
  const ofWishes = wanted.map((it) => ({ ...it, marks: [] }));
  const byId = groupBy([...ofTopics, ...ofCritiques, ...ofWishes], ({ id }) => id);
  const entries = [...byId.values()].map((same) => ({
    ...entryFor({ ...same[0], by: 'model' }),
    marks: joinedMarks(same),
  }));
  return { entries, replays };
}

type OldDashboard = {
  wishes: { muted: Caused[]; wanted: string[] };
  pushed?: OldProposal;
  weaknesses?: Identity[];
};

/** The state in a dashboard's marker. One of today's passes unchanged. */
export function importedDashboard<T extends OldDashboard>(old: T): T {
  const { wishes, pushed, weaknesses } = old;
  const wanted = wishes.wanted.filter((id) => /^[\da-f]{8}$/.test(id));
  return {
    ...old,
    wishes: { ...wishes, muted: wishes.muted.map(importedIdentity) },
    pushed: pushed && importedProposal(pushed),
    weaknesses: weaknesses ?? wanted.map((id) => ({ ...identityOfId(id), by: 'fact' })),
  };
}
