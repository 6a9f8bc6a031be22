import { compact, uniq } from 'es-toolkit';
import { TAG } from '../../guard/rules.ts';
import { TooLargeError } from '../base/input-error.ts';
import { oneLine, plural, shortHash } from '../base/text.ts';
import { errorLines, ownOutputOf } from './error-lines.ts';
import { redactNamed } from './redact.ts';
import { LONGEST_NAME, Scrubber } from './scrub.ts';
import { MAX_EVENTS, MAX_SKIPPED_LINES } from './session.ts';
import type { Call, Format, Prompt, Session, SessionEvent } from './session.ts';

/** How many characters of each kind of text a session keeps. */
export const KEPT = {
  prompt: 4000,
  reply: 2000,
  command: 2000,
  failedOutput: 1200,
  output: 300,
  error: 300,
  name: LONGEST_NAME,
};

/** Arguments that are dropped: file contents, and the agent's description of its call. */
const UNKEPT_ARGUMENT =
  /content|text$|^(?:data|body|value)$|^(?:old|new)_?|^(?:description|justification|patch|input)$/i;

// A time that is already in ISO form (days 1 to 28 only), and can skip the slow `toISOString`.
const NORMAL_TIME =
  /^2\d{3}-(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d\.\d{3}Z$/;

const TOO_MANY_EVENTS = `The transcript has more than the limit of ${plural(MAX_EVENTS, 'event')}.`;
const ID_EVENTS = 10;
const openingOf = (event: SessionEvent): string =>
  `${event.line} ${event.type === 'call' ? [event.command, ...event.paths].join() : event.text}`;

const DETAILS = ['id', 'rootId', 'subagent', 'model', 'branch', 'commit', 'checkout'] as const;
type Details<T = string> = Partial<Record<(typeof DETAILS)[number] | 'cwd' | 'remote', T>>;

/** What the machine that holds a transcript knows beyond its content. */
export type Circumstances = {
  /** Finds the checkout's top for a folder. Without it, the session's first folder is the top. */
  rootOf?: (cwd: string, remote?: string) => string | undefined;
  /** The subfolder that the session started in, where only that is known of the checkout. */
  folder?: string;
  /** Details to use where the transcript has none. */
  fallback?: Details;
  /** Called if a line needs unread ones: the start of its call or reply, or its paths' folder. */
  onLooseEnd?: () => void;
};

export type CallRecord = Pick<Call, 'id' | 'tool' | 'kind' | 'command' | 'cwd'> & {
  paths?: string[];
  args?: Record<string, unknown>;
};
export type ResultRecord = Pick<Call, 'outcome' | 'exitCode' | 'started'> & { output: string };

/** Builds a session from what a reader reports. Every text is scrubbed on its way in. */
export class Recorder {
  tokens: Session['tokens'];
  /** The agent is set to ask for no approvals at present. */
  isUnattended = false;
  readonly #details: Details = {};
  readonly #events: SessionEvent[] = [];
  readonly #calls = new Map<string, Call>();
  readonly #instructions = new Map<string, string[]>();
  readonly #skippedLines: number[] = [];
  #skippedCount = 0;
  readonly #circumstances: Circumstances;
  #scrub: Scrubber;
  #line = 1;
  #time: string | number | undefined;

  constructor(circumstances: Circumstances) {
    this.#circumstances = circumstances;
    const { rootOf, fallback: { cwd } = {} } = circumstances;
    this.#scrub = new Scrubber(cwd && (rootOf?.(cwd) ?? cwd));
  }

  /** Moves to the record that the following reports come from. */
  moveTo(line: number, time?: string | number): void {
    this.#line = line;
    this.#time = time;
  }

  /** Records details of the session. The first text given for each detail wins. */
  describe(details: Details<unknown>): void {
    const { cwd, remote } = details;
    if (cwd && typeof cwd === 'string' && !this.#details.cwd) {
      const { rootOf, folder, onLooseEnd } = this.#circumstances;
      if (this.#events.some((it) => /[\\/]/.test(openingOf(it)))) onLooseEnd?.();
      const isBelow = folder && cwd.replaceAll('\\', '/').endsWith(`/${folder}`);
      const top = isBelow ? cwd.slice(0, -folder.length - 1) : cwd;
      const root = rootOf?.(cwd, typeof remote === 'string' ? remote : undefined) ?? top;
      this.#scrub = new Scrubber(root);
      this.#details.cwd = this.#scrub.path(cwd);
      this.#details.checkout ??= shortHash(root);
    }
    for (const name of DETAILS) {
      const value = details[name];
      if (typeof value === 'string')
        this.#details[name] ??= this.#scrub.text(value, KEPT.name) || undefined;
    }
  }

  addTokens(input: number, output: number): void {
    if (this.#events.length === 0) this.#circumstances.onLooseEnd?.();
    const before = this.tokens ?? { input: 0, output: 0 };
    this.tokens = { input: before.input + input, output: before.output + output };
  }

  instructions(path: string, text: string): void {
    const lines = uniq(compact(text.split('\n').map((line) => line.trim())));
    const hashes = lines.map((line) => shortHash(line));
    this.#instructions.set(this.#scrub.path(path), hashes);
  }

  prompt(author: Prompt['author'], raw: string): void {
    // Some agents record our guard's reason as if a person had typed it.
    if (raw.trimStart().startsWith(TAG)) return;
    const text = this.#scrub.text(raw, KEPT.prompt);
    if (text)
      this.#add({ type: 'prompt', line: this.#line, at: isoTime(this.#time), author, text });
  }

  /** Takes back the last event if it is a slash command, which has turned out never to reach the agent. */
  retractSlashCommand(): void {
    const last = this.#events.at(-1);
    if (last?.type === 'prompt' && last.text.startsWith('/')) this.#events.pop();
  }

  reply(raw: string): void {
    const text = this.#scrub.text(raw, KEPT.reply);
    if (text) this.#add({ type: 'reply', line: this.#line, at: isoTime(this.#time), text });
  }

  /** A call that is reported again, as agents do when they rewrite history, is kept once. */
  call({ id, tool, kind, command, cwd, paths = [], args = {} }: CallRecord): void {
    if (this.#calls.has(id)) return;
    const call: Call = {
      type: 'call',
      line: this.#line,
      at: isoTime(this.#time),
      id: this.#scrub.text(id, KEPT.name) || `line-${this.#line}`,
      tool: this.#scrub.name(tool),
      kind,
      command: command && this.#scrub.text(command, KEPT.command),
      paths: uniq(paths.map((path) => this.#scrub.path(path))),
      args: this.#shortArguments(args),
      cwd: cwd ? this.#scrub.path(cwd) : this.#details.cwd,
      outcome: 'unknown',
      errors: [],
      waitedMs: this.isUnattended ? 0 : undefined,
    };
    this.#calls.set(id, call);
    this.#add(call);
  }

  /** Notes that a call has by now run for so long. The first report counts. */
  running(id: string, ms: number): void {
    const call = this.#calls.get(id);
    if (!call) return this.#circumstances.onLooseEnd?.();
    const waited = Date.parse(isoTime(this.#time) ?? '') - ms - Date.parse(call.at ?? '');
    if (Number.isFinite(waited)) call.waitedMs ??= Math.max(0, Math.round(waited));
  }

  result(id: string, { outcome, exitCode, output, started }: ResultRecord): void {
    const call = this.#calls.get(id);
    if (!call) return this.#circumstances.onLooseEnd?.();
    const at = isoTime(this.#time);
    call.outcome = outcome;
    call.exitCode = exitCode;
    call.resultLine = this.#line;
    if (started) call.started = this.#scrub.text(started, KEPT.name);
    if (at && call.at) call.durationMs = Math.max(0, Date.parse(at) - Date.parse(call.at));

    const wentWrong = outcome !== 'ok' && outcome !== 'unknown';
    if (!wentWrong && call.kind !== 'shell') return;
    const said = outcome === 'ok' ? ownOutputOf(call.command ?? '', output) : output;
    call.errors = errorLines(said).map((error) => oneLine(this.#scrub.text(error, KEPT.error)));
    call.output = this.#scrub.text(said, wentWrong ? KEPT.failedOutput : KEPT.output);
  }

  skip(line: number): void {
    if (++this.#skippedCount <= MAX_SKIPPED_LINES) this.#skippedLines.push(line);
  }

  finish(format: Format, lineCount: number): Session {
    this.describe(this.#circumstances.fallback ?? {});
    const { id: statedId, rootId, ...details } = this.#details;
    // Without a stated id, hash the first events, so that a longer copy gets the same id.
    const id =
      statedId ?? shortHash(this.#events.slice(0, ID_EVENTS).map(openingOf).join('\n'), 16);
    const times = compact(this.#events.map(({ at }) => at)).sort();
    return {
      harnessmithSession: 1,
      format,
      id,
      rootId: rootId ?? id,
      ...details,
      startedAt: times[0],
      endedAt: times.at(-1),
      tokens: this.tokens,
      instructions: [...this.#instructions].map(([path, lineHashes]) => ({ path, lineHashes })),
      events: this.#events.sort((a, b) => a.line - b.line),
      lineCount,
      skippedLines: this.#skippedLines,
      skippedCount: this.#skippedCount,
    };
  }

  #add(event: SessionEvent): void {
    if (this.#events.push(event) > MAX_EVENTS) throw new TooLargeError(TOO_MANY_EVENTS);
  }

  #shortArguments(args: Record<string, unknown>): Call['args'] {
    const kept = Object.entries(args)
      .filter(([name]) => !UNKEPT_ARGUMENT.test(name))
      .filter(([, value]) => value !== undefined && typeof value !== 'object')
      .map(([name, value]): [string, string] => {
        const text = redactNamed(name, String(value));
        const isShort = text.length <= KEPT.name;
        const scrubbed = isShort ? this.#scrub.name(text) : this.#scrub.text(text, KEPT.name);
        return [this.#scrub.name(name), scrubbed];
      });
    return Object.fromEntries(kept);
  }
}

/** The time in ISO form, or undefined if its year is not plausible. */
function isoTime(time: string | number | undefined): string | undefined {
  if (typeof time === 'string' && NORMAL_TIME.test(time)) return time;
  const date = new Date(time ?? NaN);
  const isPlausible = date.getUTCFullYear() >= 2000 && date.getUTCFullYear() < 3000;
  return isPlausible ? date.toISOString() : undefined;
}
