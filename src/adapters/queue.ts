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
import { InputError } from '../core/input-error.ts';

const ATTEMPTS = 6;
// The job of a killed worker runs again after about 20 s. BullMQ's own timers make that a minute.
const WORKER = { concurrency: 4, lockDuration: 15_000, stalledInterval: 5000 };

type OnError = (error: Error) => void;

export type Backend = {
  factory: BackendFactory<IQueueBackend, unknown>;
  producer: unknown;
  consumer: unknown;
  isUp: () => boolean;
  close: () => void;
};

/** BullMQ's home: Redis at `redisUrl`, or without one the store's own Postgres. */
export async function openBackend(
  { redisUrl, pool }: { redisUrl?: string; pool: pg.Pool },
  onError: OnError,
): Promise<Backend> {
  if (redisUrl) return openRedis(redisUrl, onError);
  const client = await pool.connect();
  await runMigrations(client).finally(() => client.release());
  const factory = createPostgresBackend as Backend['factory'];
  return { factory, producer: pool, consumer: pool, isUp: () => true, close() {} };
}

async function openRedis(url: string, onError: OnError): Promise<Backend> {
  // While Redis is away, a request must fail at once, and a worker must wait for it.
  const producer = new Redis(url, {
    lazyConnect: true,
    enableOfflineQueue: false,
    maxRetriesPerRequest: 1,
  });
  await producer
    .on('error', onError)
    .connect()
    .catch(() => {
      producer.disconnect();
      throw new InputError('Cannot connect to Redis. Check REDIS_URL.');
    });
  const consumer = new Redis(url, { maxRetriesPerRequest: null }).on('error', onError);
  return {
    factory: createRedisBackend as Backend['factory'],
    producer,
    consumer,
    isUp: () => producer.status === 'ready',
    close: () => [producer, consumer].forEach((redis) => redis.disconnect()),
  };
}

export type JobQueue = {
  /**
   * At most one job for an id runs at a time, and at most one more waits. A failure is only
   * reported: the row still owes the work, so the sweep will add it again.
   */
  add: (id: string) => Promise<void>;
  close: () => Promise<void>;
};

export type QueueOptions = {
  name: string;
  /** A job starts once its id has not been added for this long. */
  debounceMs?: number;
  /** The first wait after a failure. Each later one is twice as long. */
  retryMs: number;
  run: (id: string) => Promise<void>;
  onError: OnError;
};

/** A queue of jobs that hold nothing but a row's id, and the worker that runs them. */
export function openQueue(backend: Backend, options: QueueOptions): JobQueue {
  const { name, debounceMs, retryMs, run, onError } = options;
  const jobOptions: JobsOptions = {
    delay: debounceMs,
    attempts: ATTEMPTS,
    backoff: { type: 'exponential', delay: retryMs },
    removeOnComplete: true,
    removeOnFail: { count: 1000 },
  };
  const queue = new Queue(name, { connection: backend.producer }, backend.factory);
  const process = ({ data }: { data: { id: string } }): Promise<void> => run(data.id);
  const worker = new Worker(
    name,
    process,
    { connection: backend.consumer, ...WORKER },
    backend.factory,
  );
  queue.on('error', onError);
  worker.on('error', onError).on('failed', (_job, error) => onError(error));

  return {
    async add(id) {
      const deduplication = {
        id: `${name}-${id}`,
        keepLastIfActive: true,
        reschedule: Boolean(debounceMs),
      };
      await queue.add(name, { id }, { ...jobOptions, deduplication }).catch(onError);
    },
    async close() {
      await worker.close(!backend.isUp());
      await queue.close();
    },
  };
}
