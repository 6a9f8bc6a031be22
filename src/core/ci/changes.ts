import { BRANCH_PREFIX } from '../base/branch-prefix.ts';
import { compareText, remembering } from '../base/lists.ts';
import { DAY_MS, HOUR_MS } from '../base/time.ts';
import type { RepositorySettings } from '../harness/settings.ts';
import { type Call, callsOf, type Session } from '../sessions/session.ts';
import type { CiLog } from './log.ts';
import { type CiRun, greenAfter, isGitHubsOwn } from './run.ts';

// A broken base can fail a branch before its own run ends, and until the branch takes the fix.
const AROUND_RED_BASE = { before: HOUR_MS, after: DAY_MS };

type Origin = Pick<CiRun, 'sha' | 'branch' | 'isDefaultBranch' | 'isFork' | 'at' | 'checkpoints'>;

/** The CI runs that count as evidence, oldest first, each with its change and its session. */
export function countedRuns(
  all: CiRun[],
  sessions: Session[],
  settings: RepositorySettings['ci'],
): { run: CiRun; change: string; session?: Session }[] {
  const ordered = sessions.toSorted((a, b) => compareText(a.id, b.id));
  return inOrder(all).flatMap((run) => {
    if (!isChange(run) || (run.isFork && !settings.forks)) return [];
    const session =
      ordered.find((it) => isNamedBy(it, run)) ?? ordered.find((it) => hasMade(it, run));
    if (!session && !run.agent && settings.changes === 'agents') return [];
    return { run, session, change: `change ${run.isDefaultBranch ? run.sha : run.branch}` };
  });
}

export function inOrder(runs: CiRun[]): CiRun[] {
  return runs.toSorted((a, b) => compareText(a.at, b.at) || compareText(a.key, b.key));
}

/** Whether the commit's trailer names a checkpoint of the session. A fork can write any trailer. */
function isNamedBy(session: Session, { checkpoints = [], isFork }: Origin): boolean {
  return !isFork && checkpoints.some((id) => session.checkpoints?.includes(id));
}

/** Whether the commit names the session, or that worked on or pushed to its branch, or saw git print it. */
export function hasMade(session: Session, run: Origin): boolean {
  const { sha, branch, isDefaultBranch, isFork, at } = run;
  const isOwnBranch = !isDefaultBranch && !isFork && (session.startedAt ?? '') <= at;
  return (
    isNamedBy(session, run) ||
    (isOwnBranch && session.branch === branch) ||
    pushesAndCommitsIn(session).some(
      ({ command = '', output = '' }) =>
        output.includes(sha.slice(0, 7)) ||
        (isOwnBranch && command.split(/[\s:]/).includes(branch)),
    )
  );
}

/** Cached, because every CI run is compared with every session. */
const pushesAndCommitsIn = remembering(
  (session: Session) =>
    callsOf(session).filter(({ command = '' }) => /\bgit\b.*\b(?:commit|push)\b/.test(command)),
  new WeakMap<Session, Call[]>(),
);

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
