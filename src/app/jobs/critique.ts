import { loadSession, saveCritique } from '../../adapters/store/sessions.ts';
import { critique } from '../../core/findings/critic.ts';
import { detect } from '../../core/findings/detect.ts';
import { BY_MODEL } from '../../core/findings/finding.ts';
import { withFormerCauses } from '../../core/findings/former-causes.ts';
import type { ModelFault } from '../../core/model.ts';
import type { Services } from '../services.ts';

// After a rate limit or an outage, the next sweep is soon enough. These last longer.
const WAITS_MS: Partial<Record<ModelFault, number>> = {
  budget: 1_800_000,
  unauthorised: 1_800_000,
};

/** Runs the detectors on a whole session, and the model on the part that it has not read yet. */
export async function critiqueSession(services: Services, rowId: string): Promise<void> {
  const { store, log } = services;
  const row = await loadSession(store, rowId);
  const hasNews = row && (row.critiquedSize < row.size || row.retryAt);
  if (!row?.session || !(hasNews || row.isOutdated)) return;

  const model = hasNews ? services.modelFor(row.repositoryId) : undefined;
  const answer = model && (await critique(row.session, model, row.modelThrough));
  const { findings = [], droppedQuotes = 0, through = row.modelThrough, error } = answer ?? {};
  if (error) log.warn({ rowId, fault: error.fault }, `${error.message} The detectors carry on.`);
  if (droppedQuotes > 0) log.info({ rowId, droppedQuotes }, 'Dropped findings with a wrong quote');

  const earlier = row.findings.filter(({ foundBy }) => foundBy === BY_MODEL);
  await saveCritique(store, row, {
    findings: [...withFormerCauses(detect(row.session), row.findings), ...earlier, ...findings],
    isOutdated: false,
    droppedQuotes: row.droppedQuotes + droppedQuotes,
    modelThrough: through,
    // A part that the model could never read stays on record. A fault that has passed does not.
    modelFault: error?.fault ?? (row.retryAt ? null : row.modelFault),
    retryAt: error?.isTemporary ? new Date(Date.now() + (WAITS_MS[error.fault] ?? 0)) : null,
  });
  await services.lookAgain(row.repositoryId);
}
