import { EMPTY_LEDGER, type Ledger } from '../../core/ledger/entry.ts';
import type { Judged } from '../../core/plan/facts.ts';
import { updateRepository } from './repositories.ts';
import { rowsOf } from './rows.ts';
import type { RepositoryId, Store } from './tables.ts';

export async function loadLedger(store: Store, repositoryId: RepositoryId): Promise<Ledger> {
  const row = await rowsOf(store, 'ledgers', repositoryId).select('ledger').executeTakeFirst();
  return row?.ledger ?? EMPTY_LEDGER;
}

/** Undefined until the judge job has run, and after its quotes have been forgotten or have expired. */
export async function loadJudged(
  store: Store,
  repositoryId: RepositoryId,
): Promise<Judged | undefined> {
  const row = await rowsOf(store, 'ledgers', repositoryId).select('judged').executeTakeFirst();
  return row?.judged ?? undefined;
}

/** Without `judged`, the reconcile job has nothing to read until the judge job has run again. */
export async function saveLedger(
  store: Store,
  repositoryId: RepositoryId,
  ledger: Ledger,
  judged?: Judged,
): Promise<void> {
  const current = {
    ledger: JSON.stringify(ledger),
    judged: judged ? JSON.stringify(judged) : null,
  };
  await store
    .insertInto('ledgers')
    .values({ repositoryId, ...current })
    .onConflict((conflict) => conflict.column('repositoryId').doUpdateSet(current))
    .execute();
}

/** Lets the next judge job try a model that has failed, without waiting for its time. */
export async function hurryModel(store: Store, id: RepositoryId): Promise<void> {
  await updateRepository(store, id, { modelRetryAt: null });
}
