import type { Selectable } from 'kysely';
import type { RepositoryId, Store, Tables } from './tables.ts';

/** Something that a person's action on GitHub asks for, and that gets one answer. */
export type Request = { type: 'check'; number: number; head: string; base: string };

export type RequestRow = Selectable<Tables['requests']>;

/** Returns the row's id, or nothing for a request that was delivered before. */
export async function saveRequest(
  store: Store,
  repositoryId: RepositoryId,
  key: string,
  request: Request,
): Promise<string | undefined> {
  const row = await store
    .insertInto('requests')
    .values({ repositoryId, key, request: JSON.stringify(request) })
    .onConflict((conflict) => conflict.doNothing())
    .returning('rowId')
    .executeTakeFirst();
  return row?.rowId;
}

export function loadRequest(store: Store, rowId: string): Promise<RequestRow | undefined> {
  return store.selectFrom('requests').selectAll().where('rowId', '=', rowId).executeTakeFirst();
}

export async function finishRequest(store: Store, rowId: string): Promise<void> {
  await store.updateTable('requests').set({ isDone: true }).where('rowId', '=', rowId).execute();
}

export async function openRequests(store: Store): Promise<string[]> {
  const rows = await store
    .selectFrom('requests')
    .select('rowId')
    .where('isDone', '=', false)
    .execute();
  return rows.map(({ rowId }) => rowId);
}
