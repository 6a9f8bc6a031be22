import { failuresOf, fixBetween, recentRuns } from '../../adapters/github/actions.ts';
import type { Remote } from '../../adapters/github/app.ts';
import { settingsOf } from '../../adapters/github/settings.ts';
import {
  amendCiRun,
  type CiRunRow,
  loadCiRun,
  loadCiRuns,
  postponeCiRun,
  saveCiRun,
} from '../../adapters/store/ci-runs.ts';
import type { RepositoryId } from '../../adapters/store/tables.ts';
import { BRANCH_PREFIX } from '../../core/base/branch-prefix.ts';
import { greenAfter } from '../../core/ci/run.ts';
import { DEFAULT_SETTINGS } from '../../core/harness/settings.ts';
import type { JobServices } from '../services.ts';

/** Reads a failed run's logs, and links each failure on the branch to the commit that fixed it. */
export async function readCiRun(services: JobServices, rowId: string): Promise<void> {
  const { store } = services;
  const row = await loadCiRun(store, rowId);
  if (!row?.dueAt) return;
  const { run, repositoryId } = row;
  const remote = await services.remoteFor(repositoryId);

  // A fork's log is a stranger's text, so it is not even fetched unless the settings ask for it.
  const needsLogs =
    remote &&
    !run.hasPassed &&
    run.actions &&
    !run.branch.startsWith(BRANCH_PREFIX) &&
    (!run.isFork || (await settingsOf(remote)).settings.ci.forks);
  const failures = needsLogs ? await failuresOf(remote, run) : run.failures;
  if (failures instanceof Date) return postponeCiRun(store, rowId, failures);
  if (remote) await joinFixes(services, remote, row);
  await amendCiRun(store, row, { failures }, true);
  await services.lookAgain(repositoryId);
}

/** Imports recent CI runs, so that a pull request can come before any upload. */
export async function importRuns(services: JobServices, id: RepositoryId): Promise<void> {
  const { store, queues } = services;
  const remote = await services.remoteFor(id);
  const rowIds: (string | undefined)[] = [];
  // Store all runs before reading any, so that no pull request opens on half the evidence.
  for (const run of remote ? await recentRuns(remote) : [])
    rowIds.push(await saveCiRun(store, id, run));
  for (const rowId of rowIds) if (rowId) await queues.ci.add(rowId, { repositoryId: id });
}

async function joinFixes(
  { store }: JobServices,
  remote: Remote,
  { repositoryId, branch }: CiRunRow,
): Promise<void> {
  const rows = await loadCiRuns(store, repositoryId, DEFAULT_SETTINGS.window.days, branch);
  const runs = rows.map(({ run }) => run);
  for (const row of rows.filter(({ run }) => !run.hasPassed && !run.fix && !run.isFork)) {
    const green = greenAfter(row.run, runs);
    if (!green) continue;
    await amendCiRun(store, row, { fix: await fixBetween(remote, row.run.sha, green.sha) });
  }
}
