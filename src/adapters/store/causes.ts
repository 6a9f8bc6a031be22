import type { Alias, Memory } from '../../core/causes/identity.ts';
import { insertOnce, rowsOf } from './rows.ts';
import type { RepositoryId, Store } from './tables.ts';

export async function loadMemory(store: Store, repositoryId: RepositoryId): Promise<Memory> {
  const causes = await rowsOf(store, 'causes', repositoryId)
    .select(['cause', 'description', 'sameAs'])
    .orderBy('rowId')
    .execute();
  const aliases = await rowsOf(store, 'aliases', repositoryId)
    .select(['causeHash', 'weaknessId'])
    .orderBy('rowId')
    .execute();
  return { knownCauses: causes.map((it) => ({ ...it, sameAs: it.sameAs ?? undefined })), aliases };
}

export async function addAliases(
  store: Store,
  repositoryId: RepositoryId,
  aliases: Alias[],
): Promise<void> {
  for (const alias of aliases)
    await insertOnce(store, 'aliases', { repositoryId, ...alias }).execute();
}
