import { compareText, remembering } from '../base/lists.ts';
import type { RepositorySettings } from '../harness/settings.ts';
import { type Call, callsOf, type Session } from '../sessions/session.ts';
import { isChange } from './fault.ts';
import type { CiRun } from './run.ts';

type Origin = Pick<CiRun, 'sha' | 'branch' | 'isDefaultBranch' | 'isFork' | 'at'>;

/** The CI runs that count as evidence, oldest first, each with its change and its session. */
export function countedRuns(
  all: CiRun[],
  sessions: Session[],
  settings: RepositorySettings['ci'],
): { run: CiRun; change: string; session?: Session }[] {
  const ordered = sessions.toSorted((a, b) => compareText(a.id, b.id));
  return inOrder(all).flatMap((run) => {
    if (!isChange(run) || (run.isFork && !settings.forks)) return [];
    const session = ordered.find((it) => hasMade(it, run));
    if (!session && !run.agent && settings.changes === 'agents') return [];
    return { run, session, change: `change ${run.isDefaultBranch ? run.sha : run.branch}` };
  });
}

export function inOrder(runs: CiRun[]): CiRun[] {
  return runs.toSorted((a, b) => compareText(a.at, b.at) || compareText(a.key, b.key));
}

/** Whether the session worked on or pushed to the run's branch, or saw git print its commit. */
export function hasMade(session: Session, run: Origin): boolean {
  const { sha, branch, isDefaultBranch, isFork, at } = run;
  const isOwnBranch = !isDefaultBranch && !isFork && (session.startedAt ?? '') <= at;
  return (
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
