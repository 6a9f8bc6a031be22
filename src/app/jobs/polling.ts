import { rateLimitEnd, statusOf, withinReserve } from '../../adapters/github/errors.ts';
import type { Remote } from '../../adapters/github/remote.ts';
import type { Scope } from '../services.ts';

// Reviews and checkpoints are read alike: a job lists what is new, notes a row for each, and
// reads a slice of those rows. So it can stop at any point, and other repositories get their turn.

type Source = 'reviews' | 'checkpoints';
/** Returns whether it read any. */
type ReadSlice = (scope: Scope, remote: Remote) => Promise<boolean>;

// Each poll costs a few requests for each repository. By default this makes one an hour.
const SWEEPS_PER_POLL = 12;
export const SLICE = 50;
/** `run` starts afresh each time, and an Actions job's token has 1,000 requests an hour. */
export const MOST_IN_A_ROUND = 100;

/** Reads one slice, and says when to go on. */
export async function poll(source: Source, scope: Scope, readSlice: ReadSlice): Promise<void> {
  const { db, log, sweepMs } = scope;
  const wasAwaited = await isReading(source, scope);
  const remote = await scope.remote();
  const outcome = remote && (await withinReserve(readSlice(scope, remote)));
  const isPaused = outcome instanceof Date;
  if (isPaused) log.warn(`Some ${source} are unread, since GitHub's rate limit is nearly spent.`);
  const next = isPaused ? outcome : new Date(Date.now() + SWEEPS_PER_POLL * sweepMs);
  if (outcome === true) await askFor(source, scope);
  if (outcome === true || (wasAwaited && !isPaused)) await scope.lookAgain();
  if (outcome !== true) await db.repository.update({ [`${source}DueAt`]: next });
}

export async function askFor(source: Source, { db, enqueue }: Scope): Promise<void> {
  await db.repository.update({ [`${source}DueAt`]: new Date() });
  await enqueue(source);
}

/** It may take hours, with the rate limit. A job that keeps failing holds nothing back. */
export async function isReading(source: Source, { db }: Scope): Promise<boolean> {
  const stored = await db.repository.find();
  const listed = source === 'reviews' ? stored?.reviewsListedAt : stored?.checkpointsListed;
  const unread = await db[source].unread(1);
  const isUnfinished = unread.length > 0 || Boolean(stored?.[`${source}DueAt`] && listed === null);
  return isUnfinished && !(await db.hasFailed(source));
}

/** For `.catch`. Once the job has used up its attempts, a row that GitHub refuses is passed over. */
export function skip(source: Source, scope: Scope, name: string): (error: Error) => Promise<void> {
  return async (error) => {
    const isFinal = scope.isStateless || (await scope.db.hasFailed(source));
    if (!isFinal || !statusOf(error) || rateLimitEnd(error)) throw error;
    scope.log.warn(`${name} is left out. GitHub answered: ${error.message}`);
  };
}
