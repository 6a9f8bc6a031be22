import { InputError } from '../base/input-error.ts';
import { checkCounts, parseBoundedJson } from './bounded-json.ts';
import { parseDocument } from './document.ts';
import { forEachLine, MAX_LINE_BYTES, tooLarge } from './lines.ts';
import { claudeCode } from './readers/claude-code.ts';
import { codex } from './readers/codex.ts';
import { copilot } from './readers/copilot.ts';
import { cursor } from './readers/cursor.ts';
import { gemini } from './readers/gemini.ts';
import { opencode } from './readers/opencode.ts';
import { pi } from './readers/pi.ts';
import {
  type LineOf,
  records,
  type TakeRecord,
  textIn,
  type TranscriptReader,
} from './readers/reader.ts';
import { textReader } from './readers/text.ts';
import { type Circumstances, Recorder } from './recorder.ts';
import type { Session } from './session.ts';
import { readUploadedSession } from './uploaded-session.ts';

const READERS: TranscriptReader[] = [gemini, claudeCode, codex, copilot, opencode, pi, cursor];

// A few status lines may precede the JSON. JSON after more lines is a quote in a text log.
const MOST_LEADING_LINES = 5;
// Every agent shows itself in its first few records, so a long search would only cost time.
const MOST_UNKNOWN_RECORDS = 10_000;
const UNKNOWN_JSON = 'This is not a transcript: it is JSON of no agent that Harnessmith knows.';
const OPENS_JSON = /^(?:\{\s*(?:["}]|$)|\[\s*(?:[{\]]|$))/;
const OPENS_DOCUMENT = /^[[{](?:.{0,200}[[{])?$/;

/** Reads one transcript, or one session in our own format, as a stream. The content decides how. */
export async function readSession(
  chunks: AsyncIterable<Buffer>,
  circumstances: Circumstances = {},
): Promise<Session> {
  const json = new JsonReading(new Recorder(circumstances));
  const plain = textReader(new Recorder(circumstances));
  /** Whether the first line that is not blank starts like JSON. */
  let isJson: boolean | undefined;
  let textLines = 0;
  let isBinary = false;

  const lineCount = await forEachLine(chunks, (raw, line) => {
    const text = raw.trim();
    if (text) isJson ??= OPENS_JSON.test(text.slice(0, 200));
    if (isJson === undefined) return;
    const mayBeText = !json.reader && !isJson;
    if (mayBeText) plain.take(raw, line);
    isBinary ||= line <= MOST_LEADING_LINES && /\0|\uFFFD{3}/.test(raw);
    if (mayBeText && text && !json.document) textLines++;
    if (textLines <= MOST_LEADING_LINES) json.take(text, line);
    if (isJson && json.hasGivenUp) throw new InputError(UNKNOWN_JSON);
  });

  if (isJson === undefined) throw new InputError('The transcript is empty.');
  const parsed = json.finish(lineCount);
  if (!parsed && isJson) throw new InputError(UNKNOWN_JSON);
  if (!parsed && isBinary) throw new InputError('This is not a transcript: it is not text.');
  const session = parsed ?? plain.finish(lineCount);
  if (session.events.length === 0)
    throw new InputError('The transcript holds no prompts, replies or tool calls.');
  return session;
}

/** JSON Lines, or one pretty-printed document. */
class JsonReading {
  readonly #recorder: Recorder;
  reader: (TranscriptReader & { take: TakeRecord }) | undefined;
  document: { firstLine: number; lines: string[]; length: number } | undefined;
  #uploaded: Session | undefined;
  #recordsTried = 0;

  constructor(recorder: Recorder) {
    this.#recorder = recorder;
  }

  get hasGivenUp(): boolean {
    return !this.reader && this.#recordsTried > MOST_UNKNOWN_RECORDS;
  }

  take(text: string, line: number): void {
    if (!this.reader && OPENS_DOCUMENT.test(text))
      this.document ??= { firstLine: line, lines: [], length: 0 };
    if (this.document) {
      // A pretty-printed document has about one value on each line.
      checkCounts(0, this.document.lines.push(text));
      this.document.length += text.length + 1;
      if (this.document.length > MAX_LINE_BYTES) throw tooLarge('A JSON document', MAX_LINE_BYTES);
    } else if (text && !this.#takeLine(text, line)) {
      this.#recordsTried++;
      this.#recorder.skip(line);
    }
  }

  finish(lineCount: number): Session | undefined {
    if (this.document) {
      const { lines, firstLine } = this.document;
      const { root, lineOf, brokenLine } = parseDocument(lines, firstLine);
      this.#takeValue(root, lineOf);
      if (brokenLine) this.#recorder.skip(brokenLine);
    }
    return this.#uploaded ?? (this.reader && this.#recorder.finish(this.reader.format, lineCount));
  }

  /** Parses only what the reader needs. A line that is in doubt is parsed whole. */
  #takeLine(text: string, line: number): boolean {
    const needed = this.reader?.neededPart?.(text) ?? text;
    // After a crash, a line may be cut short, or run on into the next.
    if (!needed && text.endsWith('}') && !text.includes(text.slice(0, 12), 1)) return true;
    const take = (it: string): boolean =>
      /^[[{]/.test(it) && this.#takeValue(parseBoundedJson(it), () => line);
    return take(needed) || (needed !== text && take(text));
  }

  /** Reads a record or a list of records. Returns false if the value was neither. */
  #takeValue(value: unknown, lineOf: LineOf): boolean {
    const all = records(Array.isArray(value) ? value : [value]);
    for (const record of all) {
      if (this.hasGivenUp) break;
      this.#recordsTried++;
      if (!this.reader && 'harnessmithSession' in record)
        this.#uploaded = readUploadedSession(record);
      const found = !this.reader && READERS.find(({ recognises }) => recognises(record));
      if (found) this.reader = { ...found, take: found.start(this.#recorder) };
      this.#recorder.moveTo(lineOf(record), textIn(record.timestamp));
      this.reader?.take(record, lineOf);
    }
    return all.length > 0;
  }
}
