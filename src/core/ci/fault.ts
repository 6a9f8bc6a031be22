import { BRANCH_PREFIX } from '../base/branch-prefix.ts';
import { DAY_MS, HOUR_MS } from '../base/time.ts';
import type { CiLog } from './log.ts';
import { type CiRun, greenAfter, isGitHubsOwn } from './run.ts';

// A broken base can fail a branch before its own run ends, and until the branch takes the fix.
const AROUND_RED_BASE = { before: HOUR_MS, after: DAY_MS };

/** False for the App's own branches, a merge queue's copy of a pull request, and GitHub's own runs. */
export function isChange({ branch, actions, workflow }: CiRun): boolean {
  // Release 0.1 stored such runs.
  if (actions && isGitHubsOwn(workflow)) return false;
  return !branch.startsWith(BRANCH_PREFIX) && !branch.startsWith('gh-readonly-queue/');
}

/** Only the same run id is a re-run: a `pull_request` run of that commit tests the merge. */
export function passedOnRerun(run: CiRun, runs: CiRun[]): boolean {
  return runs.some(
    (it) =>
      it.hasPassed &&
      it.at > run.at &&
      it.sha === run.sha &&
      it.workflow === run.workflow &&
      it.actions?.runId === run.actions?.runId,
  );
}

/** Whether a failure comes from the run's own change. `runs` are oldest first. */
export function isOwnFailure(failure: CiLog, run: CiRun, runs: CiRun[]): boolean {
  if (!isTelling(failure)) return false;
  const others = runs.filter((it) => it.workflow === run.workflow && it.sha !== run.sha);
  const hadIt = (it?: CiRun): boolean =>
    it?.failures.some(({ fingerprint }) => fingerprint === failure.fingerprint) ?? false;
  const base = others.findLast(
    (it) => it.isDefaultBranch && it.at < run.at && (it.hasPassed || it.failures.some(isTelling)),
  );
  if (hadIt(base)) return false;

  return !others.filter(hadIt).some((it) => {
    const since = Date.parse(run.at) - Date.parse(it.at);
    if (since < -AROUND_RED_BASE.before || since > AROUND_RED_BASE.after) return false;
    // On the default branch, the failure may have come with the merge of a failing branch.
    return run.isDefaultBranch
      ? !it.isDefaultBranch && since > 0 && !greenAfter(it, runs)
      : it.isDefaultBranch;
  });
}

function isTelling({ kind }: CiLog): boolean {
  return kind !== 'infrastructure' && kind !== 'other';
}
