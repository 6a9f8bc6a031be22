import { closeSync, createReadStream, openSync, readSync } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { InputError, TooLargeError } from '../../core/base/input-error.ts';
import { shortHash } from '../../core/base/text.ts';
import { type CiLog, looksLikeCiLog, readCiLog } from '../../core/ci/log.ts';
import { readSession } from '../../core/sessions/read-session.ts';
import type { Circumstances } from '../../core/sessions/recorder.ts';
import type { Session } from '../../core/sessions/session.ts';
import { decode, peek } from '../decode.ts';

const SNIFFED_BYTES = 1000;
const COMPARED_BYTES = 4096;
const TRANSCRIPT_NAME = /\.(?:jsonl?|md|txt|log)(?:\.gz|\.zst)?$/;

const FILE_FAULTS: Record<string, string> = {
  ENOENT: 'There is no such file or folder.',
  ENOTDIR: 'There is no such file or folder.',
  EISDIR: 'This is a folder. Name one file in it.',
  EACCES: 'You may not read this.',
};

/** A transcript or a saved CI log, from a byte on. `-` is standard input. */
export async function readEvidence(
  path: string,
  circumstances?: Circumstances,
  from = 0,
): Promise<Session | CiLog> {
  // A pipe has no positions, not even 0.
  const options = { start: from || undefined, highWaterMark: 256 * 1024 };
  const source = path === '-' ? process.stdin : createReadStream(path, options);
  const { start, chunks } = await peek(decode(source), SNIFFED_BYTES).catch(explain(path));
  const isCiLog = looksLikeCiLog(start.toString('utf8', 0, SNIFFED_BYTES));
  return (isCiLog ? readCiLog(chunks) : readSession(chunks, circumstances)).catch(explain(path));
}

export function asTranscript(evidence: Session | CiLog, path: string): Session {
  if (evidence.format === 'ci-log')
    throw new InputError(`${path}: This is a CI log, not a transcript.`);
  return evidence;
}

/** The transcripts in a folder and its subfolders. Undefined if the path is a file. */
export async function transcriptsIn(path: string): Promise<string[] | undefined> {
  if (!(await stat(path).catch(explain(path))).isDirectory()) return undefined;
  const names = await readdir(path, { recursive: true }).catch(explain(path));
  const transcripts = names.filter((name) => TRANSCRIPT_NAME.test(name));
  return transcripts.sort().map((name) => join(path, name));
}

/** Tells whether a file of JSON Lines still holds what it did at that size. Undefined if no line ends there. */
export function endingAt(path: string, size: number): string | undefined {
  const [file, bytes] = [openSync(path, 'r'), Buffer.alloc(Math.min(size, COMPARED_BYTES))];
  readSync(file, bytes, 0, bytes.length, size - bytes.length);
  closeSync(file);
  const text = bytes.toString('latin1');
  return text.endsWith('}\n') ? shortHash(text, 16) : undefined;
}

function explain(path: string): (error: NodeJS.ErrnoException) => never {
  return (error) => {
    const fault = error instanceof InputError ? error.message : FILE_FAULTS[error.code ?? ''];
    const Kind = error instanceof TooLargeError ? TooLargeError : InputError;
    throw fault ? new Kind(`${path}: ${fault}`) : error;
  };
}
