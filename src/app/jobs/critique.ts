import { loadSession, saveFindings } from '../../adapters/store/sessions.ts';
import { detect } from '../../core/findings/detect.ts';
import { withFormerCauses } from '../../core/findings/former-causes.ts';
import type { JobServices } from '../services.ts';

/** Finds what went wrong in a session, with code alone. */
export async function critiqueSession(
  { store, lookAgain }: JobServices,
  rowId: string,
): Promise<void> {
  const row = await loadSession(store, rowId);
  if (!row?.session || !(row.critiquedSize < row.size || row.isOutdated)) return;
  await saveFindings(store, row, withFormerCauses(detect(row.session), row.findings));
  await lookAgain(row.repositoryId);
}
