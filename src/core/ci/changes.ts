import { compareText, remembering } from '../base/lists.ts';
import type { RepositorySettings } from '../harness/settings.ts';
import { type Call, callsOf, type Session } from '../sessions/session.ts';
import { isChange } from './fault.ts';
import type { CiRun } from './run.ts';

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
