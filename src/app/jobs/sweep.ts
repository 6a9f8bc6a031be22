import { ciRunsDue } from '../../adapters/store/ci-runs.ts';
import {
  repositoriesToBackfill,
  repositoriesToReconcile,
} from '../../adapters/store/repositories.ts';
import { openRequests } from '../../adapters/store/requests.ts';
import { sessionsToCritique, sessionsToRetry } from '../../adapters/store/sessions.ts';
import type { Services } from '../services.ts';

// GitHub never resends a webhook, so an open pull request is looked at this often without one.
const RECHECK_MS = 60 * 60 * 1000;

/** The rows are the truth. Whatever work they still owe is queued again, in case its job was lost. */
export async function sweep({
  store,
  critiques,
  ciRuns,
  backfills,
  requests,
  reconciles,
}: Services): Promise<void> {
  const owed = [
    ...(await sessionsToCritique(store)),
    ...(await sessionsToRetry(store, new Date())),
  ];
  for (const { rowId } of owed) await critiques.add(rowId);
  for (const id of await repositoriesToBackfill(store)) await backfills.add(id);
  for (const { rowId } of await ciRunsDue(store)) await ciRuns.add(rowId);
  for (const rowId of await openRequests(store)) await requests.add(rowId);
  const stale = new Date(Date.now() - RECHECK_MS);
  for (const id of await repositoriesToReconcile(store, stale)) await reconciles.add(id);
}
