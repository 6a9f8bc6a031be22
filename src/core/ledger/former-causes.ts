import { uniq } from 'es-toolkit';
import { groupBy, remembering } from '../base/lists.ts';
import { hasWord } from '../base/text.ts';
import type { Harness } from '../harness/harness.ts';
import { codeSpansIn } from '../harness/references.ts';
import { pathFrom, tellingLinesIn } from '../record/calls.ts';
import {
  type CallOccurrence,
  type CiOccurrence,
  type Occurrence,
  wentWell,
} from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import { patternOf } from '../record/recurring.ts';
import { errorKind, errorLines, errorPhrase } from '../sessions/error-lines.ts';
import { signatureOf } from '../sessions/signature.ts';
import { behindLaunchers } from '../shell/launchers.ts';
import { checkTopic, isWork, nameOf, typedName } from '../shell/roles.ts';
import { type Segment, splitCommand } from '../shell/segments.ts';
import type { Sign } from '../signs.ts';
import { sealed } from './importer.ts';

// A hash can only be matched. So this lists every cause that format 1 or 2 could have given a
// failure. The wording of a cause must never change.

const MOST_WORDS = 12;

/** Signs for the failures that had one of some sealed causes. */
export function signsFor(causes: string[], record: WorkRecord, harness: Harness): Sign[] {
  const isOne = (cause: string): boolean => causes.some((it) => sealed(cause).startsWith(it));
  const hadOne = (it: Occurrence): boolean =>
    sealsOf(it).some((seal) => causes.some((cause) => seal.startsWith(cause)));
  const ofFailures = [...record.failures, ...record.ci].filter(hadOne).map(signOf);
  const ofBans = uniq([...harness.files.values()].flatMap(codeSpansIn))
    .filter((command) => isOne(`banned ${command}`))
    .map((command): Sign => ({ command, among: 'all calls' }));
  const commonestFirst = [...groupBy(ofFailures, (it) => JSON.stringify(it)).values()].sort(
    (a, b) => b.length - a.length,
  );
  return [...ofBans, ...commonestFirst.map(([sign]) => sign)];
}

function signOf(it: CallOccurrence | CiOccurrence): Sign {
  const output = patternOf(it.quote);
  if (it.kind === 'ci') {
    const { topic, localCommand, command } = it.ci.failure;
    return topic
      ? { command: localCommand ?? command, among: 'CI failures' }
      : { output, among: 'CI failures' };
  }
  const segments = splitCommand(it.call.text);
  const named = segments.find(({ program }) => hasWord(it.quote, program)) ?? segments.find(isWork);
  return {
    command: output ? named?.program : named && typedName(named),
    output,
    among: 'failed calls',
  };
}

const sealsOf = remembering((it: Occurrence) => {
  if (it.kind === 'call') return uniq(causesOfCall(it)).map(sealed);
  if (it.kind !== 'ci') return [];
  const { workflow, failure } = it.ci;
  return [
    `ci ${failure.fingerprint}`,
    `ci flaky ${workflow} ${failure.job.replace(/ \(.*/, '')}`,
  ].map(sealed);
}, new WeakMap<Occurrence, string[]>());

function causesOfCall({ call, quote, next }: CallOccurrence): string[] {
  const segments = splitCommand(call.text);
  const lines = tellingLinesIn(call.output);
  const errors = uniq([
    quote,
    ...errorLines(call.output),
    ...lines.slice(0, 2),
    ...lines.slice(-1),
  ]);
  const names = uniq([call.tool, ...segments.flatMap(namesOf)]);
  const words = uniq(segments.flatMap(({ path, args }) => [path, ...args].slice(0, MOST_WORDS)));
  const isMissing = errors.some((it) => errorKind(it) === 'missing');
  const hasDrifted = isMissing && (call.folder !== '.' || segments[0]?.program === 'cd');
  const isCured = next.some(
    (it) =>
      wentWell(it) &&
      splitCommand(it.text).some((later) => segments.some((own) => isSameJob(own, later))),
  );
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
  return (
    isWork(failed) &&
    (a.program === b.program || (a.args.length > 0 && a.args.join() === b.args.join()))
  );
}

function causesOfError(error: string, names: string[], words: string[]): string[] {
  const [signature, kind] = [signatureOf(error), errorKind(error) ?? 'other'];
  const phrase = errorPhrase(error, kind);
  const named = words
    .flatMap((it) => [it.replace(/=.*/s, ''), ...it.split(',')])
    .filter((it) => hasWord(error, it));
  const special = named.map((it) => uniq(it.match(/[*?[!]/g) ?? []).join(''));
  const owned = ['error', 'shell', ...names].map((owner) => `${owner}: ${signature}`);
  const ofHook = error.replace(
    /^(?:\S+ hook[\w ]*|[\w ]*(?:blocked|denied)[\w ]*): (?:\[.*?\]: )?/i,
    '',
  );
  return [
    signature,
    ...owned,
    ...owned.flatMap((cause) => named.map((word) => `${cause} (${word})`)),
    ...special.map((it) => `shell: ${signature} ${it}`),
    ...[...named, ...names.filter((it) => hasWord(error, it))].map((it) => `no program ${it}`),
    ...[phrase, ...names].map((it) => `${kind === 'format' ? 'style' : kind} ${it}`),
    ...names.map((it) => `${phrase} ${it}`),
    ...(kind === 'forbidden' && /\b(?:listen|bind)\b/.test(error) ? ['forbidden listen'] : []),
    `hook ${signatureOf(ofHook)}`,
  ];
}

function namesOf(segment: Segment): string[] {
  const { program } = behindLaunchers(segment);
  const unversioned = program.replace(/(?<=^[a-z]+)[\d.]+$/, '');
  const names = [nameOf(segment), typedName(segment), segment.words.join(' '), checkTopic(segment)];
  return [segment.path, program, unversioned, ...names.filter((it) => it !== undefined)];
}
