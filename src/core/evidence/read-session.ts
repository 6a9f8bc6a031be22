import { InputError } from '../input-error.ts';
import { parseDocument } from './document.ts';
import { forEachLine, MAX_DOCUMENT_BYTES, tooLarge } from './lines.ts';
import { claudeCode } from './readers/claude-code.ts';
import { codex } from './readers/codex.ts';
import { opencode } from './readers/opencode.ts';
import {
  isRecord,
  type LineOf,
  parseJson,
  type TakeRecord,
  type TranscriptReader,
} from './readers/reader.ts';
import { Recorder } from './recorder.ts';
import { AGENT_NAMES, type Format, type Session } from './session.ts';
import { isUploadedSession, readUploadedSession } from './uploaded-session.ts';

const READERS: TranscriptReader[] = [claudeCode, codex, opencode];

/** Reads one transcript, or one session in our own format, as a stream. */
export async function readSession(chunks: AsyncIterable<Buffer>): Promise<Session> {
  const reading = new Reading();
  return reading.finish(await forEachLine(chunks, (text, line) => reading.takeLine(text, line)));
}

class Reading {
  readonly #recorder = new Recorder();

  #reader: { format: Format; take: TakeRecord } | undefined;
  #document: { firstLine: number; lines: string[]; length: number } | undefined;
  #uploaded: Session | undefined;
  #isEmpty = true;

  takeLine(raw: string, line: number): void {
    const text = raw.trim();
    if (!this.#reader && (text === '{' || text === '[')) {
      this.#document ??= { firstLine: line, lines: [], length: 0 };
    }
    if (text) this.#isEmpty = false;
    if (this.#document) {
      this.#document.lines.push(text);
      this.#document.length += raw.length;
      if (this.#document.length > MAX_DOCUMENT_BYTES)
        throw tooLarge('A JSON document', MAX_DOCUMENT_BYTES);
    } else if (text && !this.#takeValue(/^[[{]/.test(text) && parseJson(text), () => line)) {
      this.#recorder.skip(line);
    }
  }

  finish(lineCount: number): Session {
    if (this.#isEmpty) throw new InputError('The transcript is empty.');
    if (this.#document) {
      const { root, lineOf, brokenLine } = parseDocument(
        this.#document.lines.join('\n'),
        this.#document.firstLine,
      );
      this.#takeValue(root, lineOf);
      if (brokenLine) this.#recorder.skip(brokenLine);
    }
    if (this.#uploaded) return this.#uploaded;
    if (!this.#reader) {
      throw new InputError(`This is not a transcript of ${Object.values(AGENT_NAMES).join(', ')}.`);
    }
    const session = this.#recorder.finish(this.#reader.format, lineCount);
    if (session.events.length === 0) {
      throw new InputError('The transcript holds no prompts, replies or tool calls.');
    }
    return session;
  }

  /** Whether the value was a record, or a list of them. */
  #takeValue(value: unknown, lineOf: LineOf): boolean {
    const records = [value].flat().filter(isRecord);
    for (const record of records) {
      if (!this.#reader && isUploadedSession(record)) this.#uploaded = readUploadedSession(record);
      const found = !this.#reader && READERS.find(({ recognises }) => recognises(record));
      if (found) this.#reader = { format: found.format, take: found.start(this.#recorder) };
      this.#reader?.take(record, lineOf);
    }
    return records.length > 0;
  }
}
