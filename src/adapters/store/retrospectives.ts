import type { Retrospective } from '../../core/ask/history.ts';
import { rowsOf } from './rows.ts';
import type { RepositoryId, Store } from './tables.ts';

const REMEMBERED = 100;

/** `key` identifies the comment that asked, so that a rerun replaces its earlier result. */
export async function saveRetrospective(
  store: Store,
  repositoryId: RepositoryId,
  key: string,
  retrospective: Retrospective,
): Promise<void> {
  const current = { at: new Date(retrospective.at), content: JSON.stringify(retrospective) };
  await store
    .insertInto('retrospectives')
    .values({ repositoryId, key, ...current })
    .onConflict((conflict) => conflict.columns(['repositoryId', 'key']).doUpdateSet(current))
    .execute();
}

/** The latest retrospectives, oldest first. */
export async function loadRetrospectives(
  store: Store,
  repositoryId: RepositoryId,
): Promise<Retrospective[]> {
  const rows = await rowsOf(store, 'retrospectives', repositoryId)
    .select('content')
    .orderBy('at', 'desc')
    .limit(REMEMBERED)
    .execute();
  return rows.map(({ content }) => content).reverse();
}
