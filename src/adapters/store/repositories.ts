import type { Selectable } from 'kysely';
import type { InstalledRepository } from '../github/app.ts';
import type { RepositoryId, Store, Tables } from './tables.ts';

export async function saveRepository(store: Store, repository: InstalledRepository): Promise<void> {
  const { id, ...current } = repository;
  await store
    .insertInto('repositories')
    .values({ id, ...current })
    .onConflict((conflict) => conflict.column('id').doUpdateSet(current))
    .execute();
}

export function loadRepository(
  store: Store,
  id: RepositoryId,
): Promise<Selectable<Tables['repositories']> | undefined> {
  return store.selectFrom('repositories').selectAll().where('id', '=', id).executeTakeFirst();
}

export async function oweReconcile(store: Store, id: RepositoryId): Promise<void> {
  await store
    .updateTable('repositories')
    .set((row) => ({ requested: row('requested', '+', 1) }))
    .where('id', '=', id)
    .execute();
}

export async function markReconciled(
  store: Store,
  id: RepositoryId,
  request: number,
): Promise<void> {
  await store
    .updateTable('repositories')
    .set({ reconciled: request, reconciledAt: new Date() })
    .where('id', '=', id)
    .execute();
}

/** Those that are owed one, and those whose open pull request was last looked at before `stale`. */
export async function repositoriesToReconcile(store: Store, stale: Date): Promise<RepositoryId[]> {
  const withOpenProposal = store
    .selectFrom('proposals')
    .select('repositoryId')
    .where('state', '=', 'open');
  const rows = await store
    .selectFrom('repositories')
    .select('id')
    .where((row) =>
      row.or([
        row('reconciled', '<', row.ref('requested')),
        row('reconciledAt', '<', stale).and('id', 'in', withOpenProposal),
      ]),
    )
    .execute();
  return rows.map(({ id }) => id);
}

export async function setBackfillOwed(
  store: Store,
  id: RepositoryId,
  isBackfillOwed: boolean,
): Promise<void> {
  await store.updateTable('repositories').set({ isBackfillOwed }).where('id', '=', id).execute();
}

export async function repositoriesToBackfill(store: Store): Promise<RepositoryId[]> {
  const rows = await store
    .selectFrom('repositories')
    .select('id')
    .where('isBackfillOwed', '=', true)
    .execute();
  return rows.map(({ id }) => id);
}
