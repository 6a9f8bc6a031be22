import { uniqBy } from 'es-toolkit';
import { type Selectable, sql } from 'kysely';
import { DAY_MS } from '../../core/base/time.ts';
import type { ReviewedPull } from '../../core/record/reviews.ts';
import { rowsOf } from './rows.ts';
import type { RepositoryId, Store, Tables } from './tables.ts';

/** The newest reviewed pull requests that an analysis holds in memory. */
const MOST_PULLS = 300;

export type ReviewRow = Selectable<Tables['reviews']>;

/** Notes that some pull requests are to be read, unless they were read since they changed. */
export async function noteChangedPulls(
  store: Store,
  repositoryId: RepositoryId,
  pulls: { number: number; updatedAt: Date }[],
): Promise<void> {
  const newestFirst = pulls.toSorted((a, b) => +b.updatedAt - +a.updatedAt);
  const rows = uniqBy(newestFirst, (it) => it.number).map((it) => ({ repositoryId, ...it }));
  if (rows.length === 0) return;
  await store
    .insertInto('reviews')
    .values(rows)
    .onConflict((conflict) =>
      conflict
        .columns(['repositoryId', 'number'])
        .doUpdateSet({ updatedAt: sql`excluded.updated_at`, readAt: null })
        .where(sql<boolean>`reviews.updated_at < excluded.updated_at and not reviews.is_forgotten`),
    )
    .execute();
}

/** No listing shows that a comment was deleted, so the comments in use are read again each day. */
export async function noteStalePulls(store: Store, repositoryId: RepositoryId): Promise<void> {
  const inUse = rowsOf(store, 'reviews', repositoryId)
    .select('number')
    .where('content', 'is not', null)
    .orderBy('updatedAt', 'desc')
    .limit(MOST_PULLS);
  await store
    .updateTable('reviews')
    .set({ readAt: null })
    .where('repositoryId', '=', repositoryId)
    .where('number', 'in', inUse)
    .where('readAt', '<', new Date(Date.now() - DAY_MS))
    .where(sql<boolean>`json_array_length(content->'comments') > 0`)
    .execute();
}

/** Marks as unread all pull requests, or those that wait for a session on a branch. Returns how many. */
export async function readAgain(store: Store, id: RepositoryId, branch?: string): Promise<number> {
  const all = store.updateTable('reviews').set({ readAt: null }).where('repositoryId', '=', id);
  const some = branch ? all.where('branch', '=', branch) : all.where('isForgotten', '=', false);
  return (await some.returning('number').execute()).length;
}

/** Newest first. */
export function unreadPulls(store: Store, id: RepositoryId, limit: number): Promise<ReviewRow[]> {
  const unread = rowsOf(store, 'reviews', id).selectAll().where('readAt', 'is', null);
  return unread.orderBy('updatedAt', 'desc').limit(limit).execute();
}

/** A pull request that has changed meanwhile stays unread. */
export async function savePull(
  store: Store,
  row: ReviewRow,
  pull?: ReviewedPull,
  branch?: string,
): Promise<void> {
  const positions = pull?.comments.map(({ position }) => position) ?? [];
  await store
    .updateTable('reviews')
    .set({
      content: pull ? JSON.stringify(pull) : null,
      lastPosition: Math.max(row.lastPosition, ...positions),
      branch: branch ?? null,
      readAt: sql`case when updated_at = ${row.updatedAt} then now() end`,
    })
    .where('repositoryId', '=', row.repositoryId)
    .where('number', '=', row.number)
    .where('isForgotten', '=', false)
    .execute();
}

export async function loadPull(
  store: Store,
  id: RepositoryId,
  number: number,
): Promise<ReviewedPull | undefined> {
  const row = rowsOf(store, 'reviews', id).select('content').where('number', '=', number);
  return (await row.executeTakeFirst())?.content ?? undefined;
}

/** Those within `days` of the newest, oldest first. */
export async function loadReviewedPulls(
  store: Store,
  id: RepositoryId,
  days: number,
): Promise<ReviewedPull[]> {
  const rows = await rowsOf(store, 'reviews', id)
    .select(['content', 'updatedAt'])
    .where('content', 'is not', null)
    .orderBy('updatedAt', 'desc')
    .limit(MOST_PULLS)
    .execute();
  const start = Number(rows[0]?.updatedAt) - days * DAY_MS;
  return rows
    .flatMap(({ content, updatedAt }) => (content && +updatedAt >= start ? content : []))
    .sort((a, b) => a.number - b.number);
}
