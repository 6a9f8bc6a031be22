import type { Selectable, Updateable } from 'kysely';
import { DAY_MS } from '../../core/base/time.ts';
import type { InstalledRepository } from '../github/app.ts';
import type { RepositoryId, Store, Tables } from './tables.ts';

export async function saveRepository(store: Store, repository: InstalledRepository): Promise<void> {
  const { id, ...current } = repository;
  // Most calls change nothing, and a write would wait for the jobs that hold the row.
  const unchanged = store.selectFrom('repositories').where((row) => row.and(repository));
  if (await unchanged.select('id').executeTakeFirst()) return;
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

/** Marks the repository as needing the judge job, and so a reconcile. Returns since when it has needed them. */
export async function oweJudgement(
  store: Store,
  id: RepositoryId,
): Promise<Date | null | undefined> {
  const row = await store
    .updateTable('repositories')
    .set((it) => ({
      requested: it('requested', '+', 1),
      owedSince: it.fn.coalesce('owedSince', it.val(new Date())),
    }))
    .where('id', '=', id)
    .returning('owedSince')
    .executeTakeFirst();
  return row?.owedSince;
}

export async function updateRepository(
  store: Store,
  id: RepositoryId,
  fields: Updateable<Tables['repositories']>,
): Promise<void> {
  await store.updateTable('repositories').set(fields).where('id', '=', id).execute();
}

export function markReconciled(store: Store, id: RepositoryId, reconciled: number): Promise<void> {
  return updateRepository(store, id, { reconciled, reconciledAt: new Date(), owedSince: null });
}

/** Requests a reconcile where the last was before `stale`, and time alone may change the plan. */
export async function oweRechecks(store: Store, stale: Date): Promise<void> {
  // The limit for a week may be holding the next pull request back.
  const lastWeek = new Date(Number(stale) - 7 * DAY_MS);
  const withProposal = store
    .selectFrom('proposals')
    .select('repositoryId')
    .where((row) => row('state', 'in', ['open', 'refused']).or('createdAt', '>', lastWeek));
  await store
    .updateTable('repositories')
    .set((row) => ({ requested: row('requested', '+', 1), owedSince: new Date() }))
    .whereRef('reconciled', '>=', 'requested')
    .where((row) =>
      row.or([
        row('reconciledAt', '<', stale).and('id', 'in', withProposal),
        // The webhook for an uninstallation can be lost, so check every repository daily.
        row('reconciledAt', '<', new Date(Number(stale) - DAY_MS)).and('removedAt', 'is', null),
      ]),
    )
    .execute();
}

export async function repositoriesOfInstallation(
  store: Store,
  installationId: string,
): Promise<RepositoryId[]> {
  const rows = await store
    .selectFrom('repositories')
    .select('id')
    .where('installationId', '=', installationId)
    .execute();
  return rows.map(({ id }) => id);
}

type Figures = 'id' | 'owner' | 'name' | 'trends' | 'savings';

export function loadFigures(
  store: Store,
): Promise<Pick<Selectable<Tables['repositories']>, Figures>[]> {
  return store
    .selectFrom('repositories')
    .select(['id', 'owner', 'name', 'trends', 'savings'])
    .orderBy('owner')
    .orderBy('name')
    .where('removedAt', 'is', null)
    .execute();
}

/** Keeps the first time that the removal was seen, because the grace period runs from then. */
export async function setRemoved(
  store: Store,
  id: RepositoryId,
  isRemoved: boolean,
): Promise<void> {
  await store
    .updateTable('repositories')
    .set({ removedAt: isRemoved ? new Date() : null })
    .where('id', '=', id)
    .where('removedAt', isRemoved ? 'is' : 'is not', null)
    .execute();
}

export function repositoriesRemovedBefore(
  store: Store,
  time: Date,
): Promise<InstalledRepository[]> {
  return store
    .selectFrom('repositories')
    .select(['id', 'installationId', 'owner', 'name'])
    .where('removedAt', '<=', time)
    .execute();
}

/** The repository's rows in other tables are deleted by cascade. */
export async function deleteRepository(store: Store, id: RepositoryId): Promise<void> {
  await store.deleteFrom('repositories').where('id', '=', id).execute();
}
