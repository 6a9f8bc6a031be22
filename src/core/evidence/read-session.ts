import { InputError } from '../input-error.ts';
import { forEachLine } from './lines.ts';
import { claudeCode } from './readers/claude-code.ts';
import { codex } from './readers/codex.ts';
import { isRecord, type JsonRecord, parseJson, type TranscriptReader } from './readers/reader.ts';
import { Recorder } from './recorder.ts';
import type { Session } from './session.ts';
import { isUploadedSession, readUploadedSession } from './uploaded-session.ts';

const READERS: TranscriptReader[] = [claudeCode, codex];

/** Reads one transcript, or one session in our own format, as a stream. */
export async function readSession(chunks: AsyncIterable<Buffer>): Promise<Session> {
  const recorder = new Recorder();
  const skippedLines: number[] = [];
  let reader: TranscriptReader | undefined;
  let take: ((record: JsonRecord, line: number) => void) | undefined;
  let uploaded: Session | undefined;
  let isEmpty = true;

  const lineCount = await forEachLine(chunks, (raw, line) => {
    const text = raw.trim();
    if (!text) return;
    isEmpty = false;
    const record = text.startsWith('{') ? parseJson(text) : undefined;
    if (!isRecord(record)) skippedLines.push(line);
    else if (!reader && isUploadedSession(record)) uploaded = readUploadedSession(record);
    else {
      reader ??= READERS.find(({ recognises }) => recognises(record));
      take ??= reader?.start(recorder);
      take?.(record, line);
    }
  });

  if (uploaded) return uploaded;
  if (isEmpty) throw new InputError('The transcript is empty.');
  if (!reader) throw new InputError('This is not a transcript of Claude Code or Codex.');
  const session = recorder.finish(reader.format, { lineCount, skippedLines });
  if (session.events.length === 0) {
    throw new InputError('The transcript holds no prompts, replies or tool calls.');
  }
  return session;
}
