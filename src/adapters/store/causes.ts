import type { Memory } from '../../core/causes/identity.ts';
import type { RepositoryId, Store } from './tables.ts';

export async function loadMemory(store: Store, repositoryId: RepositoryId): Promise<Memory> {
  const causes = await store
    .selectFrom('causes')
    .select(['cause', 'description', 'sameAs'])
    .where('repositoryId', '=', repositoryId)
    .orderBy('rowId')
    .execute();
  const aliases = await store
    .selectFrom('aliases')
    .select(['causeHash', 'weaknessId'])
    .where('repositoryId', '=', repositoryId)
    .orderBy('rowId')
    .execute();
  return { knownCauses: causes.map((it) => ({ ...it, sameAs: it.sameAs ?? undefined })), aliases };
}

export async function addToMemory(
  store: Store,
  repositoryId: RepositoryId,
  { knownCauses, aliases }: Memory,
): Promise<void> {
  for (const [table, rows] of [
    ['causes', knownCauses],
    ['aliases', aliases],
  ] as const) {
    for (const row of rows) {
      await store
        .insertInto(table)
        .values({ repositoryId, ...row })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    }
  }
}
