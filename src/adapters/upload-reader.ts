import { once } from 'node:events';
import { constants, getPriority, setPriority } from 'node:os';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { Semaphore } from 'async-mutex';
import { readSession } from '../core/evidence/read-session.ts';
import type { Session } from '../core/evidence/session.ts';
import { InputError, TooLargeError } from '../core/input-error.ts';
import { decode, peek } from './decode.ts';

// Less than this is read faster than a thread starts.
const SMALL_BYTES = 512 * 1024;
const THREAD = 'upload-reader';
const threads = new Semaphore(8);

type Outcome = { json: string } | { fault: string; isTooLarge: boolean };

/** A large transcript is read in a thread of its own, so that webhooks do not wait for it. */
export async function readUpload(body: AsyncIterable<Buffer>): Promise<Session> {
  const { start, chunks } = await peek(decode(body), SMALL_BYTES);
  if (start.length < SMALL_BYTES) return readSession(chunks);
  return threads.runExclusive(async () => {
    // A thread cannot load TypeScript, so this is the built file, also in a test.
    const worker = new Worker(new URL('../../dist/adapters/upload-reader.js', import.meta.url), {
      stdin: true,
      workerData: THREAD,
      execArgv: [],
    });
    const answered = once(worker, 'message') as Promise<[Outcome]>;
    const sent = worker.stdin && pipeline(Readable.from(chunks), worker.stdin);
    // The thread may refuse it before all is sent, and sending may fail before the thread answers.
    const [outcome] = await Promise.race([
      answered,
      Promise.resolve(sent).then(() => answered),
    ]).finally(() => worker.terminate());
    if ('json' in outcome) return JSON.parse(outcome.json) as Session;
    throw new (outcome.isTooLarge ? TooLargeError : InputError)(outcome.fault);
  });
}

if (!isMainThread && workerData === THREAD) {
  // On Linux a priority is one thread's. Elsewhere it would be the whole server's.
  if (process.platform === 'linux')
    setPriority(Math.max(getPriority(), constants.priority.PRIORITY_LOW));
  const outcome = await readSession(process.stdin.iterator({ destroyOnReturn: false })).then(
    (session): Outcome => ({ json: JSON.stringify(session) }),
    (error: unknown): Outcome => {
      if (!(error instanceof InputError)) throw error;
      return { fault: error.message, isTooLarge: error instanceof TooLargeError };
    },
  );
  parentPort?.postMessage(outcome);
}
