import { sql } from 'kysely';
import type { Checkpoint } from '../../core/sessions/checkpoints.ts';
import type { Copy } from '../../core/sessions/read-checkpoint.ts';
import { rowsOf } from './rows.ts';
import type { RepositoryId, Store } from './tables.ts';

const BATCH = 500;

/** `from` is the `owner/name` that holds it. */
export type Unread = Checkpoint & { from: string };

export async function knownCheckpoints(store: Store, id: RepositoryId): Promise<Set<string>> {
  const rows = await rowsOf(store, 'checkpoints', id).select('sha').execute();
  return new Set(rows.map(({ sha }) => sha));
}

/** Notes the checkpoints that are to be read, and those that never will be. */
export async function noteCheckpoints(
  store: Store,
  repositoryId: RepositoryId,
  checkpoints: Unread[],
  wanted: Set<Unread>,
): Promise<void> {
  for (let start = 0; start < checkpoints.length; start += BATCH) {
    const rows = checkpoints.slice(start, start + BATCH).map((it) => ({
      repositoryId,
      sha: it.sha,
      at: new Date(Math.min(it.at || 0, Date.now())),
      unread: wanted.has(it) ? JSON.stringify(it) : null,
    }));
    const insert = store.insertInto('checkpoints').values(rows);
    await insert.onConflict((conflict) => conflict.doNothing()).execute();
  }
}

/** Newest first. */
export async function unreadCheckpoints(
  store: Store,
  id: RepositoryId,
  limit: number,
): Promise<Unread[]> {
  const all = rowsOf(store, 'checkpoints', id).select('unread').where('unread', 'is not', null);
  const rows = await all.orderBy('at', 'desc').limit(limit).execute();
  return rows.flatMap(({ unread }) => unread ?? []);
}

export async function dropUnreadCheckpoints(store: Store, id: RepositoryId): Promise<void> {
  const all = store.deleteFrom('checkpoints').where('repositoryId', '=', id);
  await all.where('unread', 'is not', null).execute();
}

export async function largestCopies(store: Store, id: RepositoryId): Promise<Map<string, Copy>> {
  const { rows } = await sql<{ copy: Copy }>`
    select distinct on (copy->>'key') copy
    from harnessmith.checkpoints, jsonb_array_elements(copies) as copy
    where repository_id = ${id} order by copy->>'key', copy->'bytes' desc`.execute(store);
  return new Map(rows.map(({ copy }) => [copy.key, copy]));
}

/** Marks a checkpoint as read, and notes its id on its sessions, where a commit's trailer finds them. */
export async function saveCheckpoint(
  store: Store,
  repositoryId: RepositoryId,
  { id, sha }: Checkpoint,
  copies: Copy[],
): Promise<void> {
  await store
    .updateTable('sessions')
    .set({ checkpoints: sql`array_append(array_remove(checkpoints, ${id}), ${id})` })
    .where('repositoryId', '=', repositoryId)
    .where(sql<boolean>`id = any(${copies.map((it) => it.id)}::text[])`)
    .execute();
  const read = { unread: null, copies: JSON.stringify(copies) };
  await store
    .insertInto('checkpoints')
    .values({ repositoryId, sha, ...read })
    .onConflict((conflict) => conflict.columns(['repositoryId', 'sha']).doUpdateSet(read))
    .execute();
}

/** Whether `forget` was asked for a session, or for the one that it is a subagent of. */
export async function isForgotten(store: Store, id: RepositoryId, of: string): Promise<boolean> {
  const rows = rowsOf(store, 'forgottenSessions', id).where('id', 'in', [
    of,
    of.split('/')[0] ?? of,
  ]);
  return (await rows.select('id').execute()).length > 0;
}
