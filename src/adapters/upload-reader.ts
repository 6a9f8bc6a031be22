import { once } from 'node:events';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { Semaphore } from 'async-mutex';
import { pick } from 'es-toolkit';
import { InputError, TooLargeError } from '../core/base/input-error.ts';
import { doubtAbout } from '../core/sessions/doubts.ts';
import type { Hints } from '../core/sessions/read-checkpoint.ts';
import { readSession } from '../core/sessions/read-session.ts';
import { type Session, sizeOf } from '../core/sessions/session.ts';
import { withoutWords } from '../core/sessions/withhold.ts';
import { decode, peek } from './decode.ts';
import { packageFile } from './package-files.ts';

// A smaller upload is read in less time than a thread takes to start.
const SMALL_BYTES = 512 * 1024;
const THREAD = 'upload-reader';
const threads = new Semaphore(8);

const FIELDS = ['id', 'rootId', 'endedAt', 'format', 'skippedLines', 'skippedCount'] as const;

/** A session that is serialised already, because parsing a large one would stall the server. */
export type Upload = Pick<Session, Field> & { size: number; json: string; warning?: string };
type Field = (typeof FIELDS)[number];

type WorkerResult = Upload | { fault: string; isTooLarge: boolean };

/** A large transcript is read in a thread of its own, so that webhooks do not wait for it. */
export async function readUpload(
  body: AsyncIterable<Buffer>,
  hints?: Hints,
  words: string[] = [],
): Promise<Upload> {
  const { start, chunks } = await peek(decode(body), SMALL_BYTES);
  if (start.length < SMALL_BYTES)
    return toUpload(withoutWords(await readSession(chunks, hints), words));
  return threads.runExclusive(async () => {
    // A thread cannot load TypeScript, so this is the built file, also in a test.
    const worker = new Worker(packageFile('dist/adapters/upload-reader.js'), {
      stdin: true,
      workerData: { thread: THREAD, hints, words },
      execArgv: [],
    });
    const answered = once(worker, 'message') as Promise<[WorkerResult]>;
    const source = Readable.from(chunks);
    const sent = worker.stdin && pipeline(source, worker.stdin);
    // The thread may refuse the upload early, and sending may fail before the thread answers.
    const [outcome] = await Promise.race([answered, Promise.resolve(sent).then(() => answered)])
      .catch(explainOutOfMemory)
      .finally(() => {
        // Letting go of the body lets the server drain it, and keep the connection.
        source.destroy();
        return worker.terminate();
      });
    if ('json' in outcome) return outcome;
    throw new (outcome.isTooLarge ? TooLargeError : InputError)(outcome.fault);
  });
}

function explainOutOfMemory(error: NodeJS.ErrnoException): never {
  if (error.code !== 'ERR_WORKER_OUT_OF_MEMORY') throw error;
  throw new TooLargeError('Reading the transcript takes more memory than this server has.');
}

export function toUpload(session: Session): Upload {
  const [size, warning] = [sizeOf(session), doubtAbout(session)];
  return { ...pick(session, FIELDS), size, warning, json: JSON.stringify(session) };
}

const task = workerData as { thread?: string; hints?: Hints; words: string[] } | null | undefined;
if (!isMainThread && task?.thread === THREAD) {
  const body = process.stdin.iterator({ destroyOnReturn: false });
  // Node 26 aborts the whole process if a thread is ended as its top-level `await` finishes.
  void readSession(body, task.hints)
    .then(
      (session) => toUpload(withoutWords(session, task.words)),
      (error: unknown): WorkerResult => {
        if (!(error instanceof InputError)) throw error;
        return { fault: error.message, isTooLarge: error instanceof TooLargeError };
      },
    )
    .then((outcome) => parentPort?.postMessage(outcome));
}
