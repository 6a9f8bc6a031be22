import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { readSession } from '../../core/evidence/read-session.ts';
import type { Circumstances } from '../../core/evidence/recorder.ts';
import type { Session } from '../../core/evidence/session.ts';
import { InputError, TooLargeError } from '../../core/input-error.ts';
import { decode } from '../decode.ts';

const TRANSCRIPT_NAME = /\.(?:jsonl?|md|txt|log)(?:\.gz|\.zst)?$/;

const FILE_FAULTS: Record<string, string> = {
  ENOENT: 'There is no such file or folder.',
  ENOTDIR: 'There is no such file or folder.',
  EISDIR: 'This is a folder. Name one file in it.',
  EACCES: 'You may not read this.',
};

/** `-` is standard input. */
export async function readTranscript(
  path: string,
  circumstances?: Circumstances,
): Promise<Session> {
  const source = path === '-' ? process.stdin : createReadStream(path);
  return readSession(decode(source), circumstances).catch(explain(path));
}

/** The transcripts in a folder and its subfolders. Nothing if the path is a file. */
export async function transcriptsIn(path: string): Promise<string[] | undefined> {
  if (!(await stat(path).catch(explain(path))).isDirectory()) return undefined;
  const names = await readdir(path, { recursive: true }).catch(explain(path));
  return names
    .filter((name) => TRANSCRIPT_NAME.test(name))
    .sort()
    .map((name) => join(path, name));
}

function explain(path: string): (error: NodeJS.ErrnoException) => never {
  return (error) => {
    const fault =
      error instanceof InputError
        ? error.message
        : FILE_FAULTS[(error as NodeJS.ErrnoException).code ?? ''];
    const Kind = error instanceof TooLargeError ? TooLargeError : InputError;
    throw fault ? new Kind(`${path}: ${fault}`) : error;
  };
}
