import { stripVTControlCharacters } from 'node:util';
import { uniqBy } from 'es-toolkit';
import { TooLargeError } from '../base/input-error.ts';
import { clip, clipMiddle, oneLine, shortHash } from '../base/text.ts';
import { forEachLine } from '../sessions/lines.ts';
import { redact } from '../sessions/redact.ts';
import { signatureOf } from '../sessions/signature.ts';
import type { CiKind, CheckKind } from './clues.ts';
import { localCommandFor } from './local-command.ts';
import { CiStep, type LogLine } from './step.ts';

const EXCERPT = { lines: 60, characters: 6000, line: 300 };
const LONGEST_LINE = 1000;

// `gh run view --log` puts the job's and the step's names before GitHub's own timestamp.
const PREFIX = /^(?:([^\t]*)\t[^\t]*\t)??\uFEFF?\d{4}-\d\d-\d\dT[\d:.]+Z ?/;
const FETCH = /^\[command\]\S*git .*\bfetch .* \+([0-9a-f]{40}):refs\/remotes\/(pull\/\d+)?/;
const TEST_TIMING = /[([] *[\d./]+ ?m?s?[)\]]|^not ok \d+|\b\d+(?:\.\d+)? ?m?s\b/g;
const STEP_ENDS = /^(?:Post job cleanup|Cleaning up orphan|Process completed with exit code)/;

/** The summary of a failed job's log. It is stored, so a new field must be optional. */
export type CiLog = {
  format: 'ci-log';
  kind: CiKind;
  topic?: CheckKind;
  /** The failing step's script, or its action. */
  command: string;
  /** What to run on one's own machine so that this does not fail. */
  localCommand?: string;
  cause: string;
  line: number;
  excerpt: string;
  /** Identifies the failure across runs and branches. */
  fingerprint: string;
  /** The pull request or commit that the job fetched. */
  checkout?: string;
};

export function looksLikeCiLog(start: string): boolean {
  const stamped = /^(?:[^\t\n]*\t[^\t\n]*\t)?\uFEFF?\d{4}-\d\d-\d\dT[\d:]{8}\.\d{7}Z /m;
  return (stamped.test(start) || /^##\[(?:group|error)\]/m.test(start)) && !/^\s*[{[]/.test(start);
}

/** Reads a GitHub Actions log as a stream. Of a log that is too large, only the start is used. */
export async function readCiLog(chunks: AsyncIterable<Buffer>): Promise<CiLog> {
  let step = new CiStep();
  let failed: CiLog | undefined;
  let job: string | undefined;
  let checkout: string | undefined;
  let header: 'script' | 'settings' | undefined;

  const endStep = (): void => {
    // In a log of several jobs, prefer any failure to a job that was cancelled or only waited.
    const isVague = !failed || failed.kind === 'other' || failed.cause.includes('was canceled');
    const log = step.hasFailed && isVague ? summarise(step) : undefined;
    if (log && (!failed || log.kind !== 'other')) failed = log;
    step = new CiStep();
    header = undefined;
  };
  const take = (raw: string, number: number): void => {
    const start = clipMiddle(raw, LONGEST_LINE).replace('\n…\n', '…');
    // The later lines of a message that spans several have no timestamp.
    const [prefix = '', name] =
      PREFIX.exec(start) ??
      (job && start.startsWith(`${job}\t`) ? /^[^\t]*\t[^\t]*\t/.exec(start) : null) ??
      [];
    const coloured = start.slice(prefix.length).replaceAll('^[[', '\x1b[');
    const text = stripVTControlCharacters(coloured).trim();
    if (name !== undefined && name !== job) {
      job = name;
      endStep();
    }

    if (text.startsWith('##[group]Run ')) {
      endStep();
      header = 'script';
      step.takeScript(text.slice('##[group]Run '.length));
    } else if (header) {
      if (/^(?:shell|with|env):/.test(text)) header = 'settings';
      if (text === '##[endgroup]') header = undefined;
      else if (header === 'script' && text) step.takeScript(text);
    } else if (text && text !== '##[endgroup]') {
      const bare = text.replace(/^##\[\w+\]/, '');
      const fetched = checkout ? null : FETCH.exec(bare);
      if (fetched) checkout = fetched[2] ?? fetched[1];
      step.hasFailed ||= text.startsWith('##[error]');
      if (!bare.startsWith('Post job') && !bare.startsWith('Cleaning up'))
        step.take({ number, text: bare });
      if (step.hasFailed && STEP_ENDS.test(bare)) endStep();
    }
  };

  await forEachLine(chunks, take).catch((error: unknown) => {
    if (!(error instanceof TooLargeError)) throw error;
  });
  const last = step;
  endStep();
  return { ...(failed ?? summarise(last)), checkout };
}

/** A summary from a name and a few lines: for an expired log, or another CI system's check. */
export function logFromText(name: string, text: string): CiLog {
  const step = new CiStep();
  step.takeScript(name.replace(/^Run /, ''));
  for (const [index, line] of text.split('\n').entries()) {
    if (line.trim()) step.take({ number: index + 1, text: line.trim().slice(0, LONGEST_LINE) });
  }
  const log = summarise(step);
  // "Your tests failed" is the same for every failure, and so is a step's name.
  const isVague = !log.topic && !step.explain().isShown;
  // GitHub names a step after its command unless the workflow gives it a name.
  const localCommand = name.startsWith('Run ') ? log.localCommand : undefined;
  return { ...log, kind: isVague ? 'other' : log.kind, localCommand };
}

function summarise(step: CiStep): CiLog {
  const { clue, cause: line, lines } = step.explain();
  const { kind = 'other', topic } = clue ?? {};
  const command = clip(clean(step.script.join('\n')), 1000);
  const cause = shortLine(clean(line?.text ?? command.split('\n')[0] ?? ''));
  const excerpt = excerptOf(lines, kind === 'other' || lines.length === 0 ? command : '');
  const localCommand = topic && localCommandFor(topic, command, excerpt);
  const found = { kind, topic, command, localCommand, cause, line: line?.number ?? 1, excerpt };
  const identity = identityOf(found, clue?.pattern.exec(line?.text ?? '')?.[0]);
  const fingerprint = shortHash(`${kind} ${identity?.replace(/\d{4,}/g, '')}`, 12);
  return { format: 'ci-log', ...found, fingerprint };
}

/** A check is known by its command, a test by its name and file, and the rest by their message. */
function identityOf(
  log: Omit<CiLog, 'format' | 'fingerprint'>,
  match?: string,
): string | undefined {
  if (log.topic) return log.localCommand ?? log.command;
  if (log.kind === 'other') return log.command.split('\n')[0];
  if (log.kind === 'infrastructure') return match;
  return log.kind === 'test' ? log.cause.replace(TEST_TIMING, '') : signatureOf(log.cause);
}

/** Picks as many lines as fit, most important first, and returns them in the log's order. */
function excerptOf(lines: LogLine[], script: string): string {
  const commands = script.split('\n').filter(Boolean);
  const head = commands.slice(0, 3).map((line) => `$ ${clip(line, EXCERPT.line)}`);
  const kept: LogLine[] = [];
  let room = EXCERPT.characters - head.join('\n').length - 500;
  const distinct = uniqBy(lines, ({ number }) => number);
  for (const line of distinct.slice(0, EXCERPT.lines - head.length)) {
    room -= Math.min(line.text.length, EXCERPT.line) + 1;
    if (room > 0) kept.push(line);
  }
  kept.sort((a, b) => a.number - b.number);
  // Redacted as one text and before clipping: a key spans lines, and half a key does not match.
  const text = clean(kept.map((line) => line.text).join('\n'));
  return clip([...head, ...text.split('\n').map(shortLine)].join('\n'), EXCERPT.characters);
}

/** Cuts the middle of a long line, because an error often ends with its reason. */
function shortLine(text: string): string {
  return text.length > EXCERPT.line ? oneLine(clipMiddle(text, EXCERPT.line)) : text;
}

function clean(text: string): string {
  return redact(text.replace(/[^\P{Cc}\n]/gu, ' ')).toWellFormed();
}
