import { failuresOf, fixBetween, recentRuns } from '../../adapters/github/actions.ts';
import type { Remote } from '../../adapters/github/remote.ts';
import { settingsOf } from '../../adapters/github/settings.ts';
import { BRANCH_PREFIX } from '../../core/base/branch-prefix.ts';
import { greenAfter } from '../../core/ci/run.ts';
import { DEFAULT_SETTINGS } from '../../core/harness/settings.ts';
import type { Scope } from '../services.ts';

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
