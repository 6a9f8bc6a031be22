import type { Remote } from '../../adapters/github/app.ts';
import { rateLimitEnd, statusOf, withinReserve } from '../../adapters/github/errors.ts';
import { unreadCheckpoints } from '../../adapters/store/checkpoints.ts';
import { hasFailed } from '../../adapters/store/job-failures.ts';
import { jobKey } from '../../adapters/store/owed.ts';
import { loadRepository, updateRepository } from '../../adapters/store/repositories.ts';
import { unreadPulls } from '../../adapters/store/reviews.ts';
import type { RepositoryId, Store } from '../../adapters/store/tables.ts';
import type { JobServices } from '../services.ts';

// Reviews and checkpoints are read alike: a job lists what is new, notes a row for each, and
// reads a slice of those rows. So it can stop at any point, and other repositories get their turn.

export type Source = 'reviews' | 'checkpoints';
export const SLICE = 50;
/** `run` starts afresh each time, and an Actions job's token has 1,000 requests an hour. */
export const MOST_IN_A_ROUND = 100;

/** Reads one slice, and says when to go on. `readSlice` returns whether it read any. */
export async function poll(
  source: Source,
  services: JobServices,
  id: RepositoryId,
  readSlice: (remote: Remote) => Promise<boolean>,
): Promise<void> {
  const { store, log, pollMs } = services;
  const wasAwaited = await isReading(source, store, id);
  const remote = await services.remoteFor(id);
  const outcome = remote && (await withinReserve(readSlice(remote)));
  const isPaused = outcome instanceof Date;
  if (isPaused) log.warn(`Some ${source} are unread, since GitHub's rate limit is nearly spent.`);
  const next = isPaused ? outcome : new Date(Date.now() + pollMs);
  if (outcome === true) await askFor(source, services, id);
  if (outcome === true || (wasAwaited && !isPaused)) await services.lookAgain(id);
  if (outcome !== true) await updateRepository(store, id, { [`${source}DueAt`]: next });
}

export async function askFor(
  source: Source,
  services: JobServices,
  id: RepositoryId,
): Promise<void> {
  await updateRepository(services.store, id, { [`${source}DueAt`]: new Date() });
  await services.queues[source].add(id);
}

/** It may take hours, with the rate limit. A job that keeps failing holds nothing back. */
export async function isReading(source: Source, store: Store, id: RepositoryId): Promise<boolean> {
  const stored = await loadRepository(store, id);
  const listed = source === 'reviews' ? stored?.reviewsListedAt : stored?.checkpointsListed;
  const unread = await (source === 'reviews' ? unreadPulls : unreadCheckpoints)(store, id, 1);
  const isUnfinished = unread.length > 0 || Boolean(stored?.[`${source}DueAt`] && listed === null);
  return isUnfinished && !(await hasFailed(store, jobKey(source, id)));
}

/** Reads one row. Once the job has used up its attempts, a row that GitHub refuses is passed over. */
export async function orSkipped<T>(
  source: Source,
  { store, log, isStateless }: JobServices,
  id: RepositoryId,
  name: string,
  reading: Promise<T>,
): Promise<T | undefined> {
  return reading.catch(async (error: Error) => {
    const isFinal = isStateless || (await hasFailed(store, jobKey(source, id)));
    if (!isFinal || !statusOf(error) || rateLimitEnd(error)) throw error;
    log.warn({ repositoryId: id }, `${name} is left out. GitHub answered: ${error.message}`);
    return undefined;
  });
}
