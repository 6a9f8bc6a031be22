import { failuresOf, fixBetween, recentRuns } from '../../adapters/github/actions.ts';
import type { Remote } from '../../adapters/github/remote.ts';
import { settingsOf } from '../../adapters/github/snapshot.ts';
import type { Upload } from '../../adapters/upload-reader.ts';
import { BRANCH_PREFIX } from '../../core/base/branch-prefix.ts';
import { greenAfter } from '../../core/ci/run.ts';
import { DEFAULT_SETTINGS } from '../../core/harness/settings.ts';
import { failuresIn } from '../../core/record/calls.ts';
import type { Scope } from '../services.ts';
import { askFor } from './polling.ts';

// Each session and CI run is stored first, and then read by a job of its own.

/** Stores a session, and queues its critique. */
export async function takeSession(
  { db, enqueue }: Scope,
  session: Upload,
  uploader: string,
  login?: string,
): Promise<'stored' | 'unchanged' | 'taken'> {
  const { status, rowId } = await db.sessions.save(session, uploader, login);
  if (rowId) await enqueue('critique', rowId);
  return status;
}

/** Records a session's failures, which are counted even when its transcript is no longer at hand. */
export async function critiqueSession(scope: Scope, rowId: string): Promise<void> {
  const row = await scope.db.sessions.find({ rowId });
  if (!row?.session || row.critiquedSize >= row.size) return;
  // It may show that a reviewed pull request is an agent's, which is then read again.
  const { branch } = row.session;
  if (branch && (await scope.db.reviews.update({ readAt: null }, { branch })) > 0)
    await askFor('reviews', scope);
  const critique = { failures: JSON.stringify(failuresIn(row.session)), critiquedSize: row.size };
  await scope.db.changeEvidence((db) => db.sessions.update(critique, { rowId }));
  await scope.lookAgain();
}

/** Reads a failed run's logs, and links each failure on the branch to the commit that fixed it. */
export async function readCiRun(scope: Scope, rowId: string): Promise<void> {
  const { run, dueAt } = (await scope.db.ciRuns.find({ rowId })) ?? {};
  if (!run || !dueAt) return;
  const remote = await scope.remote();
  const hasLogs = remote && !run.hasPassed && run.actions && !run.branch.startsWith(BRANCH_PREFIX);
  // A fork's log is a stranger's text, so it is not even fetched unless the settings ask for it.
  const needsLogs = hasLogs && (!run.isFork || (await settingsOf(remote)).settings.ci.forks);
  const failures = needsLogs ? await failuresOf(remote, run) : run.failures;
  if (failures instanceof Date) return scope.db.ciRuns.postpone(rowId, failures);
  if (remote) await joinFixes(scope, remote, run.branch);
  await scope.db.changeEvidence((db) => db.ciRuns.amend(rowId, { failures }, { isDone: true }));
  await scope.lookAgain();
}

/** Imports recent CI runs, so that a pull request can come before any upload. */
export async function importRuns(scope: Scope): Promise<void> {
  const remote = await scope.remote();
  const rowIds: (string | undefined)[] = [];
  // Store all runs before reading any, so that no pull request opens on half the evidence.
  for (const run of remote ? await recentRuns(remote) : [])
    rowIds.push(await scope.db.ciRuns.add(run));
  for (const rowId of rowIds) if (rowId) await scope.enqueue('ci', rowId);
}

async function joinFixes(scope: Scope, remote: Remote, branch: string): Promise<void> {
  const rows = await scope.db.ciRuns.recent(DEFAULT_SETTINGS.window.days, branch);
  const runs = rows.map(({ run }) => run);
  for (const { rowId, run } of rows) {
    const green = !run.hasPassed && !run.fix && !run.isFork && greenAfter(run, runs);
    if (!green) continue;
    const fix = await fixBetween(remote, run.sha, green.sha);
    await scope.db.changeEvidence((db) => db.ciRuns.amend(rowId, { fix }));
  }
}
