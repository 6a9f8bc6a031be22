import { type Snapshot, takeSnapshot } from '../../adapters/github/snapshot.ts';
import { loadProposals } from '../../adapters/store/proposals.ts';
import {
  loadRepository,
  oweReconcile,
  updateRepository,
} from '../../adapters/store/repositories.ts';
import { waitingOrders } from '../../adapters/store/requests.ts';
import { addFindings } from '../../adapters/store/sessions.ts';
import { saveSurvey } from '../../adapters/store/surveys.ts';
import type { RepositoryId } from '../../adapters/store/tables.ts';
import { ModelError, type ModelFault, orModelError } from '../../core/model.ts';
import { fileToCompress } from '../../core/plan/candidates.ts';
import { revisionFor, withWanted } from '../../core/plan/orders.ts';
import { NO_WISHES } from '../../core/proposals/wishes.ts';
import { compression } from '../../core/remedy/compress.ts';
import { basisOf } from '../../core/remedy/after-replay.ts';
import { replayOfChange } from '../../core/replay/replay.ts';
import { analysed, investigate } from '../../core/survey/investigate.ts';
import { withReplay } from '../../core/survey/record.ts';
import type { JobServices } from '../services.ts';
import { loadEvidence } from './evidence.ts';

// After a rate limit or an outage, the next sweep is soon enough. These last longer.
const LONG_WAIT_MS = 30 * 60 * 1000;
const LASTING: ModelFault[] = ['budget', 'unauthorised', 'rejected'];

/** The job that waits for the model, so that no other has to. The reconcile job reads what it stores. */
export async function surveyRepository(services: JobServices, id: RepositoryId): Promise<void> {
  const { store } = services;
  if (!(await loadRepository(store, id))?.surveyDueAt) return;
  const repository = await services.repositoryFor(id);
  const snapshot = repository && (await takeSnapshot(repository));
  if (snapshot) return askModel(services, snapshot, false);
  await updateRepository(store, id, { surveyDueAt: null });
}

/** Asks the model whatever is due. The caller holds the repository's survey lock. */
export async function askModel(
  services: JobServices,
  snapshot: Snapshot,
  isAsked: boolean,
): Promise<void> {
  const { store, log } = services;
  const { id, harness } = snapshot;
  const model = services.modelFor(id);
  if (!model || harness.settingsFault) return updateRepository(store, id, { surveyDueAt: null });

  const orders = await waitingOrders(store, id);
  const stored = await loadRepository(store, id);
  const wishes = orders.reduce(withWanted, stored?.wishes ?? NO_WISHES);
  const proposals = await loadProposals(store, id);
  const { inquiry } = await loadEvidence(store, snapshot, proposals, wishes);
  const round = await investigate({ ...inquiry, isAsked }, model);

  // These answers are stored like any other, and the reconcile job finds them there.
  const { weaknesses } = await analysed(inquiry, round);
  const path = fileToCompress(weaknesses, proposals, harness, wishes);
  const wordings = [
    path && (await orModelError(compression(path, harness, model))),
    ...(await Promise.all(orders.map((it) => revisionFor(it, proposals, harness, model)))),
  ];
  const basis = stored?.replayOwed;
  const proposed = weaknesses.find(({ change }) => change && basisOf(change.edit) === basis);
  const replayer = { model, name: services.modelName ?? '' };
  const replay = proposed ? await orModelError(replayOfChange(proposed, inquiry, replayer)) : {};
  if (basis && !(replay instanceof ModelError))
    round.survey = withReplay(round.survey, { ...replay, basis });
  const errors = [
    ...round.errors,
    ...[...wordings, replay].filter((it) => it instanceof ModelError),
  ];
  for (const { message, fault } of errors) log.warn({ repositoryId: id, fault }, message);

  const passing = errors.find(({ isTemporary }) => isTemporary);
  const waitMs = passing && LASTING.includes(passing.fault) ? LONG_WAIT_MS : services.modelRetryMs;
  await store.transaction().execute(async (transaction) => {
    await addFindings(transaction, id, round.findings);
    await saveSurvey(transaction, id, {
      ...round.survey,
      failure: (passing ?? errors[0])?.message,
    });
    await updateRepository(transaction, id, {
      replayOwed: null,
      surveyDueAt: passing ? new Date(Date.now() + waitMs) : null,
    });
    await oweReconcile(transaction, id);
  });
  await services.lookAgain(id);
}
