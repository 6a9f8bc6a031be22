import { sql } from 'kysely';
import type { RepositoryId, Store } from './tables.ts';

const COUNTED = 1000;

/** For each table, what marks a row that is still owed its job. Each has a partial index. */
const OWED = {
  sessions: sql<boolean>`critiqued_size < size`,
  ciRuns: sql<boolean>`due_at is not null`,
  requests: sql<boolean>`not is_done`,
};

/** How many jobs of one kind a repository has waiting. A new one goes behind those of quieter ones. */
export async function backlogOf(
  store: Store,
  table: keyof typeof OWED,
  repositoryId: RepositoryId,
): Promise<number> {
  const owed = store
    .selectFrom(table)
    .select('rowId')
    .where('repositoryId', '=', repositoryId)
    .where(OWED[table])
    .limit(COUNTED);
  const { count } = await store
    .selectFrom(owed.as('owed'))
    .select(sql<number>`count(*)::int`.as('count'))
    .executeTakeFirstOrThrow();
  return count;
}
