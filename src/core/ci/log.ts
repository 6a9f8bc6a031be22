import { stripVTControlCharacters } from 'node:util';
import { compact, uniqBy } from 'es-toolkit';
import { TooLargeError } from '../base/input-error.ts';
import { clip, clipMiddle, oneLine, shortHash } from '../base/text.ts';
import { forEachLine } from '../sessions/lines.ts';
import { redact } from '../sessions/redact.ts';
import { signatureOf } from '../sessions/signature.ts';
import type { CheckKind, CiKind, Clue } from './clues.ts';
import { CLUES, COMMAND_CLUES, CRASH, ERROR_LINE, EXIT_REPORT } from './clues.ts';
import { localCommandFor } from './local-command.ts';

const EXCERPT = { lines: 60, characters: 6000, line: 300 };
const LONGEST_LINE = 1000;
const TAIL = 60;
const AROUND_CLUE = { before: 6, after: 22 };
const AROUND_ERROR = 2;
const KEPT_ERRORS = 4;
const SCRIPT_LINES = 30;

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
    const names = job && start.startsWith(`${job}\t`) ? /^[^\t]*\t[^\t]*\t/.exec(start) : null;
    const [prefix = '', name = job] = PREFIX.exec(start) ?? names ?? [];
    const coloured = start.slice(prefix.length).replaceAll('^[[', '\x1b[');
    const text = stripVTControlCharacters(coloured).trim();
    if (name !== job) endStep();
    job = name;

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
  for (const [index, line] of text.split('\n').entries())
    if (line.trim()) step.take({ number: index + 1, text: line.trim().slice(0, LONGEST_LINE) });
  const log = summarise(step);
  // "Your tests failed" is the same for every failure, and so is a step's name.
  const isVague = !log.topic && !step.explain().isShown;
  // GitHub names a step after its command unless the workflow gives it a name.
  const localCommand = name.startsWith('Run ') ? log.localCommand : undefined;
  return { ...log, kind: isVague ? 'other' : log.kind, localCommand };
}

function summarise(step: CiStep): CiLog {
  const { kind = 'other', topic, pattern, cause: shown, lines } = step.explain();
  const command = clip(clean(step.script.join('\n')), 1000);
  const cause = shortLine(clean(shown?.text ?? command.split('\n')[0] ?? ''));
  const excerpt = excerptOf(lines, kind === 'other' || lines.length === 0 ? command : '');
  const localCommand = topic && localCommandFor(topic, command, excerpt);
  // A check is known by its command, a test by its name and file, and the rest by their message.
  let identity: string | undefined = signatureOf(cause);
  if (topic) identity = localCommand ?? command;
  else if (kind === 'test') identity = cause.replace(TEST_TIMING, '');
  else if (kind === 'other') identity = command.split('\n')[0];
  else if (kind === 'infrastructure') identity = pattern?.exec(shown?.text ?? '')?.[0];
  const fingerprint = shortHash(`${kind} ${identity?.replace(/\d{4,}/g, '')}`, 12);
  const said = { cause, line: shown?.number ?? 1, excerpt };
  return { format: 'ci-log', kind, topic, command, localCommand, ...said, fingerprint };
}

/** Picks as many lines as fit, most important first, and returns them in the log's order. */
function excerptOf(lines: LogLine[], script: string): string {
  const opening = compact(script.split('\n')).slice(0, 3);
  const head = opening.map((line) => `$ ${clip(line, EXCERPT.line)}`);
  let room = EXCERPT.characters - head.join('\n').length - 500;
  const kept = uniqBy(lines, ({ number }) => number)
    .slice(0, EXCERPT.lines - head.length)
    .filter(({ text }) => (room -= Math.min(text.length, EXCERPT.line) + 1) > 0)
    .sort((a, b) => a.number - b.number);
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

type LogLine = { number: number; text: string };
type Sighting = { line: LogLine; context: LogLine[]; lastNumber: number };

/** Collects the lines that may explain one CI step's failure, in bounded memory. */
class CiStep {
  readonly script: string[] = [];
  hasFailed = false;
  readonly #tail: LogLine[] = [];
  readonly #sightings = new Map<Clue, Sighting>();
  /** The first errors after the latest new clue. A test's name and its message can be far apart. */
  #errors: LogLine[] = [];
  #errorCount = 0;
  #isAfterError = 0;

  takeScript(text: string): void {
    if (this.script.length < SCRIPT_LINES && !this.script.includes(text)) this.script.push(text);
  }

  take(line: LogLine): void {
    for (const { context } of this.#sightings.values())
      if (context.length < AROUND_CLUE.before + AROUND_CLUE.after) context.push(line);
    for (const clue of CLUES) if (clue.pattern.test(line.text)) this.#sight(clue, line);

    const isError = this.#errorCount < KEPT_ERRORS && ERROR_LINE.test(line.text);
    if (isError) [this.#errorCount, this.#isAfterError] = [this.#errorCount + 1, AROUND_ERROR + 1];
    if (this.#isAfterError-- > 0) this.#errors.push(line);
    if (this.#tail.push(line) > TAIL) this.#tail.shift();
  }

  /** Why the step failed, and the lines that show it, most informative first. */
  explain(): Partial<Clue> & { isShown?: boolean; cause?: LogLine; lines: LogLine[] } {
    const lateFrom = this.#tail[0]?.number ?? 0;
    const script = this.script.join('\n');
    const clue = CLUES.filter(({ inScript }) => inScript?.test(script) ?? true).find(
      (it) => (this.#sightings.get(it)?.lastNumber ?? -1) >= (it.mustBeLate ? lateFrom : 0),
    );
    const { line, context = [] } = (clue && this.#sightings.get(clue)) ?? {};
    const ending = this.#tail.toReversed();
    const telling = ending.filter(({ text }) => !EXIT_REPORT.test(text));
    const error = telling.find(({ text }) => ERROR_LINE.test(text));
    const cause = line ?? error ?? telling[0] ?? ending[0];
    const nearest = context.slice(AROUND_CLUE.before - 2, AROUND_CLUE.before + 10);
    const best = [cause ?? [], nearest, ending.slice(0, 4), this.#errors, ending.slice(4, 16)];
    const lines = [...best, context, ending].flat();
    if (clue) return { ...clue, isShown: true, cause, lines };
    const guess = COMMAND_CLUES.find(({ pattern }) => pattern.test(script));
    const hasCrashed = ending.some(
      ({ text }) => CRASH.test(text) && !text.startsWith('error Command failed'),
    );
    return { ...guess, topic: hasCrashed ? undefined : guess?.topic, cause, lines };
  }

  #sight(clue: Clue, line: LogLine): void {
    const earlier = this.#sightings.get(clue);
    // For a `mustBeLate` clue, a much earlier sighting was a retry that worked, so replace it.
    if (earlier && !(clue.mustBeLate && line.number - earlier.lastNumber > TAIL))
      earlier.lastNumber = line.number;
    else {
      const context = [...this.#tail.slice(-AROUND_CLUE.before), line];
      this.#sightings.set(clue, { line, context, lastNumber: line.number });
      if (clue.kind === 'test') [this.#errors, this.#errorCount] = [[], 0];
    }
  }
}
