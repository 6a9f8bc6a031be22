import * as bull from 'bullmq';
import { Redis } from 'ioredis';
import { LRUCache } from 'lru-cache';
import type pg from 'pg';
import { InputError } from '../core/base/input-error.ts';

const ATTEMPTS = 6;
const LOWEST_PRIORITY = 1_000_000;
// Counting a repository's backlog for every job would slow each webhook down.
const RECOUNT_MS = 10_000;
// The job of a killed worker runs again after about 20 s. BullMQ's own timers make that a minute.
const WORKER = { concurrency: 4, lockDuration: 15_000, stalledInterval: 5000, maxStalledCount: 3 };

type OnError = (error: Error) => void;
type Storage = { redisUrl?: string; pool: pg.Pool };

export type Backend = {
  factory: bull.BackendFactory<bull.IQueueBackend, unknown>;
  producer: unknown;
  consumer: unknown;
  isUp: () => boolean;
  close: () => void;
};

/** Opens BullMQ's storage: Redis at `redisUrl`, or without one the store's own Postgres. */
export async function openBackend({ redisUrl, pool }: Storage, onError: OnError): Promise<Backend> {
  if (redisUrl) return openRedis(redisUrl, onError);
  const client = await pool.connect();
  await bull.runMigrations(client).finally(() => client.release());
  const factory = bull.createPostgresBackend as Backend['factory'];
  return { factory, producer: pool, consumer: pool, isUp: () => true, close() {} };
}

async function openRedis(url: string, onError: OnError): Promise<Backend> {
  // While Redis is away, a request must fail at once, and a worker must wait for it.
  const impatient = { lazyConnect: true, enableOfflineQueue: false, maxRetriesPerRequest: 1 };
  const producer = new Redis(url, impatient).on('error', onError);
  await producer.connect().catch(() => {
    producer.disconnect();
    throw new InputError('Cannot connect to Redis. Check REDIS_URL.');
  });
  const consumer = new Redis(url, { maxRetriesPerRequest: null }).on('error', onError);
  return {
    factory: bull.createRedisBackend as Backend['factory'],
    producer,
    consumer,
    isUp: () => producer.status === 'ready',
    close: () => [producer, consumer].forEach((redis) => redis.disconnect()),
  };
}

export type JobQueue = {
  /**
   * At most one job waits per id. `repositoryId` puts it behind the jobs of quieter repositories.
   * `postpones` restarts a waiting job's delay. A failure is only logged: the sweep retries it.
   */
  add: (id: string, options?: { repositoryId?: string; postpones?: boolean }) => Promise<void>;
  count: () => Promise<Record<'waiting' | 'active' | 'delayed', number>>;
  close: () => Promise<void>;
};

type QueueOptions = {
  name: string;
  delayMs: number;
  /** The first wait after a failure. Each later one is twice as long. */
  retryMs: number;
  /** How many jobs a repository has pending in this queue, including the one being added. */
  backlogOf: (repositoryId: string) => Promise<number>;
  onError: OnError;
};

/** A queue of jobs that hold nothing but a row's id. */
export function openQueue(backend: Backend, options: QueueOptions): JobQueue {
  const { name, delayMs, retryMs, backlogOf, onError } = options;
  const queue = new bull.Queue(name, { connection: backend.producer }, backend.factory);
  queue.on('error', onError);
  const usual: bull.JobsOptions = {
    delay: delayMs,
    attempts: ATTEMPTS,
    backoff: { type: 'exponential', delay: retryMs },
    removeOnComplete: true,
    removeOnFail: true,
  };
  const backlogs = new LRUCache<string, Promise<{ ahead: number }>>({
    max: 10_000,
    ttl: RECOUNT_MS,
    memoMethod: async (id) => ({ ahead: Math.max((await backlogOf(id).catch(() => 0)) - 1, 0) }),
  });
  return {
    async add(id, { repositoryId, postpones = false } = {}) {
      const deduplication = { id: `${name}-${id}`, keepLastIfActive: true, reschedule: postpones };
      const ahead = repositoryId ? (await backlogs.memo(repositoryId)).ahead++ : 0;
      const priority = Math.min(ahead, LOWEST_PRIORITY);
      await queue.add(name, { id }, { ...usual, deduplication, priority }).catch(onError);
    },
    async count() {
      const counts = await queue.getJobCounts('waiting', 'prioritized', 'active', 'delayed');
      const { waiting = 0, prioritized = 0, active = 0, delayed = 0 } = counts;
      return { waiting: waiting + prioritized, active, delayed };
    },
    close: () => queue.close(),
  };
}

export type Handler = {
  /** If `run` returns a time, the job runs again then, without using up an attempt. */
  run: (id: string, waitedMs: number) => Promise<Date | undefined>;
  /** After the last attempt, or when the job keeps killing its worker. */
  onGivenUp: (id: string, error: Error) => Promise<void>;
};

/** Returns a function that stops the worker, once the jobs that have started are done. */
export function startWorker(
  backend: Backend,
  name: string,
  { run, onGivenUp }: Handler,
  onError: OnError,
): () => Promise<void> {
  const process: bull.Processor<{ id: string }> = async (job, token) => {
    const later = await run(job.data.id, Date.now() - job.timestamp);
    if (!later) return;
    await job.moveToDelayed(Number(later), token);
    throw new bull.DelayedError();
  };
  const options = { connection: backend.consumer, ...WORKER };
  const worker = new bull.Worker(name, process, options, backend.factory);
  worker.on('error', onError).on('failed', (job, error) => {
    if (job?.finishedOn) onGivenUp(job.data.id, error).catch(onError);
  });
  return () => worker.close(!backend.isUp());
}
