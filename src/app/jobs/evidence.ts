import type { Snapshot } from '../../adapters/github/snapshot.ts';
import { loadCiRuns } from '../../adapters/store/ci-runs.ts';
import { loadReviewedPulls } from '../../adapters/store/reviews.ts';
import { lastUploads, uncritiquedSince } from '../../adapters/store/sessions.ts';
import { type Loaded, loadWindow } from '../../adapters/store/window.ts';
import type { CiRun } from '../../core/ci/run.ts';
import type { Coverage } from '../../core/proposals/overview.ts';
import { recordOf, type WorkRecord } from '../../core/record/record.ts';
import { coverageOf } from '../../core/report/coverage.ts';
import type { JobServices } from '../services.ts';
import { isReading } from './polling.ts';

// A job that is stuck for longer than this no longer holds a pull request back.
const PATIENCE_MS = 10 * 60 * 1000;

export type StoredEvidence = {
  record: WorkRecord;
  ciRuns: CiRun[];
  rows: Loaded['rows'];
  coverage?: Coverage;
  /** Sessions, CI logs, reviews or checkpoints are still being read, so the counts are about to change. */
  isPending: boolean;
};

/** The record of a repository's window. */
export async function loadEvidence(
  { store, isStateless }: JobServices,
  { id, harness }: Snapshot,
): Promise<StoredEvidence> {
  const { window } = harness.settings;
  // Asked first, so that a session that arrives meanwhile shows as waiting for its critique.
  const isPolling =
    (await isReading('reviews', store, id)) || (await isReading('checkpoints', store, id));
  const ciRows = await loadCiRuns(store, id, window.days);
  const waitingSince = [
    ...(await uncritiquedSince(store, id)),
    ...ciRows.flatMap(({ dueAt }) => dueAt ?? []),
  ];
  const { rows, sessions } = await loadWindow(store, id, window);
  const ciRuns = ciRows.filter(({ dueAt }) => !dueAt).map(({ run }) => run);
  const stored = rows.map((it) => ({
    ...it,
    person: it.uploader.startsWith('user ') ? it.uploader : undefined,
  }));
  const reviews = await loadReviewedPulls(store, id, window.days);
  return {
    record: recordOf({ sessions, stored, ciRuns, reviews }, harness.settings),
    ciRuns,
    rows,
    coverage: isStateless ? undefined : coverageOf(await lastUploads(store, id), new Date()),
    // `run` cannot wait for the rate limit, and goes on with the newest evidence.
    isPending:
      (isPolling && !isStateless) ||
      waitingSince.some((since) => Date.now() - Number(since) < PATIENCE_MS),
  };
}
