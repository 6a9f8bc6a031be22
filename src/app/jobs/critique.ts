import { readAgain } from '../../adapters/store/reviews.ts';
import { loadSession, saveFindings } from '../../adapters/store/sessions.ts';
import { detect } from '../../core/findings/detect.ts';
import { withFormerCauses } from '../../core/findings/former-causes.ts';
import type { JobServices } from '../services.ts';
import { askFor } from './polling.ts';

/** Finds what went wrong in a session, with code alone. */
export async function critiqueSession(services: JobServices, rowId: string): Promise<void> {
  const { store, lookAgain } = services;
  const row = await loadSession(store, rowId);
  if (!row?.session || !(row.critiquedSize < row.size || row.isOutdated)) return;
  // It may show that a reviewed pull request is an agent's.
  const { repositoryId, session } = row;
  if (session.branch && (await readAgain(store, repositoryId, session.branch)) > 0)
    await askFor('reviews', services, repositoryId);
  await saveFindings(store, row, withFormerCauses(detect(row.session), row.findings));
  await lookAgain(row.repositoryId);
}
