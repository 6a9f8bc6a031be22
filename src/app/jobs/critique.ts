import { readAgain } from '../../adapters/store/reviews.ts';
import { loadSession, saveFailures } from '../../adapters/store/sessions.ts';
import { failuresIn } from '../../core/record/calls.ts';
import type { JobServices } from '../services.ts';
import { askFor } from './polling.ts';

/** Records a session's failures, which are counted even when its transcript is no longer at hand. */
export async function critiqueSession(services: JobServices, rowId: string): Promise<void> {
  const { store, lookAgain } = services;
  const row = await loadSession(store, rowId);
  if (!row?.session || row.critiquedSize >= row.size) return;
  // It may show that a reviewed pull request is an agent's.
  const { repositoryId, session } = row;
  if (session.branch && (await readAgain(store, repositoryId, session.branch)) > 0)
    await askFor('reviews', services, repositoryId);
  await saveFailures(store, row, failuresIn(session));
  await lookAgain(row.repositoryId);
}
