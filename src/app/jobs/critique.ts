import { loadSession, saveFindings } from '../../adapters/store/sessions.ts';
import { critique } from '../../core/critique/critic.ts';
import { detect } from '../../core/critique/detect.ts';
import { ModelError, orModelError } from '../../core/model.ts';
import type { Services } from '../services.ts';

export async function critiqueSession(
  services: Services,
  rowId: string,
  attempt: { isLast: boolean },
): Promise<void> {
  const { store, log } = services;
  const row = await loadSession(store, rowId);
  if (!row || row.critiquedSize === row.size) return;

  const model = services.modelFor(row.repositoryId);
  const answer = model && (await orModelError(critique(row.session, model)));
  if (answer instanceof ModelError) {
    if (answer.isTemporary && !attempt.isLast) throw answer;
    log.warn({ rowId, fault: answer.fault }, `${answer.message} The detectors carry on alone.`);
  }
  const criticised = answer instanceof ModelError ? [] : (answer?.findings ?? []);
  await saveFindings(store, row, [...detect(row.session), ...criticised]);
  await services.reconciles.add(row.repositoryId);
}
