import type { KnownCause } from '../../core/causes/groups.ts';
import type { RepositoryId, Store } from './tables.ts';

/** Oldest first. */
export async function loadCauses(store: Store, repositoryId: RepositoryId): Promise<KnownCause[]> {
  const rows = await store
    .selectFrom('causes')
    .select(['cause', 'description', 'sameAs'])
    .where('repositoryId', '=', repositoryId)
    .orderBy('rowId')
    .execute();
  return rows.map((row) => ({ ...row, sameAs: row.sameAs ?? undefined }));
}

export async function saveCauses(
  store: Store,
  repositoryId: RepositoryId,
  causes: KnownCause[],
): Promise<void> {
  for (const cause of causes) {
    await store
      .insertInto('causes')
      .values({ repositoryId, ...cause })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}
