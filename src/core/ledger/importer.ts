import { uniq } from 'es-toolkit';
import { groupBy, remembering } from '../base/lists.ts';
import { hasWord, shortHash } from '../base/text.ts';
import type { Edit } from '../harness/edit.ts';
import { codeSpansIn } from '../harness/outline.ts';
import { keyOfCall, pathFrom, tellingLinesIn } from '../record/calls.ts';
import { nameOfFailure } from '../record/ci.ts';
import type { CallOccurrence, CiOccurrence, Deed, Occurrence } from '../record/occurrence.ts';
import { wentWell } from '../record/occurrence.ts';
import { patternOf } from '../record/recurring.ts';
import { errorKind, errorLines, errorPhrase } from '../sessions/error-lines.ts';
import { signatureOf } from '../sessions/signature.ts';
import { behindLaunchers } from '../shell/launchers.ts';
import { checkTopic, isWork, nameOf, typedName } from '../shell/roles.ts';
import { type Segment, splitCommand } from '../shell/segments.ts';
import type { Sign } from '../signs.ts';
import { type Entry, entryFor, joinedMarks, type Ledger } from './ledger.ts';
import type { Identity, Keyed, RecordAndHarness, Replay } from './weakness.ts';
import { hashOf, hashOfEdit, trialKey } from './weakness.ts';

// Formats 1 and 2 stored decisions under causes: fingerprints of a failure, or hashes of those.
// This file gives such a decision today's shape, and finds its occurrences.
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
  const all = [...ofTopics, ...ofCritiques, ...wanted.map((it) => ({ ...it, marks: [] }))];
  const groups = [...groupBy(all, ({ id }) => id).values()];
  const entries = groups.map((it) => entryFor({ ...it[0], by: 'model', marks: joinedMarks(it) }));
  return { entries, replays };
}

type OldDashboard = {
  wishes: { muted: Caused[]; wanted: string[] };
  pushed?: OldProposal;
  weaknesses?: Identity[];
};

/** The state in a dashboard's marker. One of today's passes unchanged. */
export function importedDashboard<T extends OldDashboard>(old: T): T {
  const wanted = old.wishes.wanted.filter((id) => /^[\da-f]{8}$/.test(id));
  const weaknesses = old.weaknesses ?? wanted.map((id) => ({ ...identityOfId(id), by: 'fact' }));
  const wishes = { ...old.wishes, muted: old.wishes.muted.map(importedIdentity) };
  return { ...old, wishes, pushed: old.pushed && importedProposal(old.pushed), weaknesses };
}

// A hash can only be matched. So this lists every cause that format 1 or 2 could have given a
// failure. The wording of a cause must never change.

const MOST_WORDS = 12;
const HOOK_PREFIX = /^(?:\S+ hook[\w ]*|[\w ]*(?:blocked|denied)[\w ]*): (?:\[.*?\]: )?/i;

type Failure = CallOccurrence | CiOccurrence;

/** A cause as markers and `dismissed.json` hold it. An id is the start of such a hash. */
export function sealed(cause: string): string {
  return /^#[\da-f]{8,16}$/.test(cause) ? cause : `#${hashOf(cause)}`;
}

/** A weakness that is known by its causes, with signs for the failures that had one of them. */
export function withFormerSigns(known: Identity, { record, harness }: RecordAndHarness): Identity {
  const { causes, signs = [] } = known;
  if (!causes) return known;
  const isOne = (seal: string): boolean => causes.some((it) => seal.startsWith(it));
  const ofBans = uniq([...harness.files.values()].flatMap(codeSpansIn))
    .filter((command) => isOne(sealed(`banned ${command}`)))
    .map((command): Sign => ({ command, among: 'all calls' }));
  const failures = [...record.failures, ...record.ci].filter((it) => sealsOf(it).some(isOne));
  const groups = [...groupBy(failures.map(signOf), (it) => JSON.stringify(it)).values()];
  const ofFailures = groups.sort((a, b) => b.length - a.length).map(([sign]) => sign);
  return { ...known, signs: [...signs, ...ofBans, ...ofFailures] };
}

function signOf(it: Failure): Sign {
  const output = patternOf(it.quote);
  if (it.kind === 'ci') {
    const { topic, localCommand, command } = it.ci.failure;
    return { ...(topic ? { command: localCommand ?? command } : { output }), among: 'CI failures' };
  }
  const segments = splitCommand(it.call.text);
  const named = segments.find(({ program }) => hasWord(it.quote, program)) ?? segments.find(isWork);
  const command = output ? named?.program : named && typedName(named);
  return { command, output, among: 'failed calls' };
}

const sealsOf = remembering((it: Failure) => {
  if (it.kind === 'call') return uniq(causesOfCall(it)).map(sealed);
  return [false, true].map((isFlaky) => sealed(nameOfFailure({ ...it.ci, isFlaky })));
});

function causesOfCall({ call, quote, next }: CallOccurrence): string[] {
  const segments = splitCommand(call.text);
  const lines = tellingLinesIn(call.output);
  const ends = [...lines.slice(0, 2), ...lines.slice(-1)];
  const errors = uniq([quote, ...errorLines(call.output), ...ends]);
  const names = uniq([call.tool, ...segments.flatMap(namesOf)]);
  const words = uniq(segments.flatMap(({ path, args }) => [path, ...args].slice(0, MOST_WORDS)));
  const isMissing = errors.some((it) => errorKind(it) === 'missing');
  const hasDrifted = isMissing && (call.folder !== '.' || segments[0]?.program === 'cd');
  const passed = next.filter(wentWell).flatMap(({ text }) => splitCommand(text));
  const isCured = passed.some((it) => segments.some((own) => isWork(own) && isSameJob(own, it)));
  const later = isCured ? next.flatMap(({ text }) => splitCommand(text)).flatMap(namesOf) : [];
  return [
    ...errors.flatMap((error) => causesOfError(error, names, words)),
    ...names.flatMap((it) => (call.outcome === 'denied' ? [`denied ${it}`, `steering ${it}`] : [])),
    ...names.flatMap((it) => [`style ${it}`, `fixer ${it}`]),
    ...later.flatMap((it) => [`cured by run ${it}`, `cured by step ${it}`, `step ${it}`]),
    ...(isMissing ? words.map((it) => `missing ${pathFrom(call.folder, it)}`) : []),
    ...(hasDrifted ? ['folder drift'] : []),
  ];
}

function isSameJob(failed: Segment, later: Segment): boolean {
  const [a, b] = [behindLaunchers(failed), behindLaunchers(later)];
  return a.program === b.program || (a.args.length > 0 && a.args.join() === b.args.join());
}

function causesOfError(error: string, names: string[], words: string[]): string[] {
  const [signature, kind] = [signatureOf(error), errorKind(error) ?? 'other'];
  const phrase = errorPhrase(error, kind);
  const named = words
    .flatMap((it) => [it.replace(/=.*/s, ''), ...it.split(',')])
    .filter((it) => hasWord(error, it));
  const special = named.map((it) => uniq(it.match(/[*?[!]/g) ?? []).join(''));
  const owned = ['error', 'shell', ...names].map((owner) => `${owner}: ${signature}`);
  return [
    signature,
    ...owned,
    ...owned.flatMap((cause) => named.map((word) => `${cause} (${word})`)),
    ...special.map((it) => `shell: ${signature} ${it}`),
    ...[...named, ...names.filter((it) => hasWord(error, it))].map((it) => `no program ${it}`),
    ...[phrase, ...names].map((it) => `${kind === 'format' ? 'style' : kind} ${it}`),
    ...names.map((it) => `${phrase} ${it}`),
    ...(kind === 'forbidden' && /\b(?:listen|bind)\b/.test(error) ? ['forbidden listen'] : []),
    `hook ${signatureOf(error.replace(HOOK_PREFIX, ''))}`,
  ];
}

function namesOf(segment: Segment): string[] {
  const { program } = behindLaunchers(segment);
  const unversioned = program.replace(/(?<=^[a-z]+)[\d.]+$/, '');
  const names = [nameOf(segment), typedName(segment), segment.words.join(' '), checkTopic(segment)];
  return [segment.path, program, unversioned, ...names.filter((it) => it !== undefined)];
}
