import { type Selectable, sql } from 'kysely';
import { isOrder, type Order } from '../../core/plan/orders.ts';
import { insertOnce, rowsOf } from './rows.ts';
import type { RepositoryId, Store, Tables, UserRequest } from './tables.ts';

export type RequestRow = Selectable<Tables['requests']>;

/** Returns the row's id, or undefined for a request that was delivered before. */
export async function saveRequest(
  store: Store,
  repositoryId: RepositoryId,
  key: string,
  request: UserRequest,
): Promise<string | undefined> {
  const row = { repositoryId, key, request: JSON.stringify(request) };
  return (await insertOnce(store, 'requests', row).returning('rowId').executeTakeFirst())?.rowId;
}

export function loadRequest(store: Store, rowId: string): Promise<RequestRow | undefined> {
  return store.selectFrom('requests').selectAll().where('rowId', '=', rowId).executeTakeFirst();
}

export async function updateRequest(
  store: Store,
  rowId: string,
  fields: Partial<Pick<RequestRow, 'attempts' | 'isAccepted' | 'reply'>>,
): Promise<void> {
  await store.updateTable('requests').set(fields).where('rowId', '=', rowId).execute();
}

export async function deleteRequest(store: Store, rowId: string): Promise<void> {
  await store.deleteFrom('requests').where('rowId', '=', rowId).execute();
}

/** The accepted commands that the reconcile job has yet to carry out, oldest first. */
export async function waitingOrders(
  store: Store,
  repositoryId: RepositoryId,
): Promise<(Order & { rowId: string })[]> {
  const rows = await rowsOf(store, 'requests', repositoryId)
    .select(['rowId', 'key', 'request'])
    .where('isDone', '=', false)
    .where('isAccepted', '=', true)
    .where('reply', 'is', null)
    .orderBy('rowId')
    .execute();
  return rows.flatMap(({ rowId, key, request }) =>
    request.type === 'command' && isOrder(request.command)
      ? { rowId, key, number: request.number, command: request.command }
      : [],
  );
}

/** Drops the paste, which is stored as a session by now, and the reply, which is on GitHub. */
export async function finishRequest(store: Store, rowId: string): Promise<void> {
  await store
    .updateTable('requests')
    .set({ isDone: true, reply: null, request: sql`request #- '{command,paste}'` })
    .where('rowId', '=', rowId)
    .execute();
}
