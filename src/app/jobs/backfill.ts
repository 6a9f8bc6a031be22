import { ownWritings } from '../../adapters/github/own-writings.ts';
import { loadProposals } from '../../adapters/store/proposals.ts';
import { loadRepository, updateRepository } from '../../adapters/store/repositories.ts';
import type { RepositoryId } from '../../adapters/store/tables.ts';
import type { JobServices } from '../services.ts';
import { importRuns } from './ci-run.ts';
import { recall } from './recall.ts';
import { askFor } from './polling.ts';

/** Catches up on a repository that has just got the App: what `run` decided there, its CI, checkpoints and reviews. */
export async function backfill(services: JobServices, id: RepositoryId): Promise<void> {
  const { store } = services;
  const { muted = [] } = (await loadRepository(store, id))?.wishes ?? {};
  const isNew = muted.length + (await loadProposals(store, id)).length === 0;
  const repository = isNew && (await services.repositoryFor(id));
  if (repository) await recall(store, id, await ownWritings(repository));
  await importRuns(services, id);
  await askFor('checkpoints', services, id);
  await askFor('reviews', services, id);
  await updateRepository(store, id, { isBackfillOwed: false });
  await services.lookAgain(id);
}
