import {
  type BackendFactory,
  createPostgresBackend,
  createRedisBackend,
  type IQueueBackend,
  type JobsOptions,
  Queue,
  runMigrations,
  Worker,
} from 'bullmq';
import { Redis } from 'ioredis';
import type pg from 'pg';

const CONCURRENCY = 4;
const ATTEMPTS = 6;

export type Backend = {
  connection: unknown;
  factory: BackendFactory<IQueueBackend, unknown>;
  close: () => void;
};

/** BullMQ's home: Redis at `redisUrl`, or without one the store's own Postgres. */
export async function openBackend(
  { redisUrl, pool }: { redisUrl?: string; pool: pg.Pool },
  onError: (error: Error) => void,
): Promise<Backend> {
  if (redisUrl) {
    const redis = new Redis(redisUrl, { maxRetriesPerRequest: null }).on('error', onError);
    const factory = createRedisBackend as Backend['factory'];
    return { connection: redis, factory, close: () => redis.disconnect() };
  }
  const client = await pool.connect();
  await runMigrations(client).finally(() => client.release());
  return { connection: pool, factory: createPostgresBackend as Backend['factory'], close() {} };
}

export type JobQueue = {
  /** At most one job for an id runs at a time, and at most one more waits. */
  add: (id: string) => Promise<void>;
  close: () => Promise<void>;
};

export type QueueOptions = {
  name: string;
  /** A job starts once its id has not been added for this long. */
  debounceMs?: number;
  /** The first wait after a failure. Each later one is twice as long. */
  retryMs: number;
  run: (id: string, attempt: { isLast: boolean }) => Promise<void>;
  onError: (error: Error) => void;
};

/** A queue of jobs that hold nothing but a row's id, and the worker that runs them. */
export function openQueue({ connection, factory }: Backend, options: QueueOptions): JobQueue {
  const { name, debounceMs, retryMs, run, onError } = options;
  const jobOptions: JobsOptions = {
    delay: debounceMs,
    attempts: ATTEMPTS,
    backoff: { type: 'exponential', delay: retryMs },
    removeOnComplete: true,
    removeOnFail: { count: 1000 },
  };
  const queue = new Queue(name, { connection }, factory).on('error', onError);
  const worker = new Worker(
    name,
    ({ data, attemptsMade }: { data: { id: string }; attemptsMade: number }) =>
      run(data.id, { isLast: attemptsMade + 1 >= ATTEMPTS }),
    { connection, concurrency: CONCURRENCY },
    factory,
  );
  worker.on('error', onError).on('failed', (_job, error) => onError(error));

  return {
    async add(id) {
      const deduplication = {
        id: `${name}-${id}`,
        keepLastIfActive: true,
        reschedule: Boolean(debounceMs),
      };
      await queue.add(name, { id }, { ...jobOptions, deduplication });
    },
    async close() {
      await worker.close();
      await queue.close();
    },
  };
}
