import { uniq } from 'es-toolkit';
import { groupBy, remembering } from '../base/lists.ts';
import { hasWord } from '../base/text.ts';
import { codeSpansIn } from '../harness/references.ts';
import { pathFrom, tellingLinesIn } from '../record/calls.ts';
import { nameOfFailure } from '../record/ci.ts';
import { type CallOccurrence, type CiOccurrence, wentWell } from '../record/occurrence.ts';
import { patternOf } from '../record/recurring.ts';
import { errorKind, errorLines, errorPhrase } from '../sessions/error-lines.ts';
import { signatureOf } from '../sessions/signature.ts';
import { behindLaunchers } from '../shell/launchers.ts';
import { checkTopic, isWork, nameOf, typedName } from '../shell/roles.ts';
import { type Segment, splitCommand } from '../shell/segments.ts';
import type { Sign } from '../signs.ts';
import { hashOf } from './identity.ts';
import type { RecordAndHarness } from './weakness.ts';

// A hash can only be matched. So this lists every cause that format 1 or 2 could have given a
// failure. The wording of a cause must never change.

const MOST_WORDS = 12;
const HOOK_PREFIX = /^(?:\S+ hook[\w ]*|[\w ]*(?:blocked|denied)[\w ]*): (?:\[.*?\]: )?/i;

type Failure = CallOccurrence | CiOccurrence;

/** A cause as markers and `dismissed.json` hold it. An id is the start of such a hash. */
export function sealed(cause: string): string {
  return /^#[\da-f]{8,16}$/.test(cause) ? cause : `#${hashOf(cause)}`;
}

/** Signs for the failures that had one of some sealed causes. */
export function signsFor(causes: string[], { record, harness }: RecordAndHarness): Sign[] {
  const isOne = (seal: string): boolean => causes.some((it) => seal.startsWith(it));
  const ofBans = uniq([...harness.files.values()].flatMap(codeSpansIn))
    .filter((command) => isOne(sealed(`banned ${command}`)))
    .map((command): Sign => ({ command, among: 'all calls' }));
  const failures = [...record.failures, ...record.ci].filter((it) => sealsOf(it).some(isOne));
  const groups = [...groupBy(failures.map(signOf), (it) => JSON.stringify(it)).values()];
  return [...ofBans, ...groups.sort((a, b) => b.length - a.length).map(([sign]) => sign)];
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
}, new WeakMap());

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
