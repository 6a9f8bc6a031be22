import { commandsIn, matchesCommand } from '../../guard/command.ts';
import { type Finding, originOf } from '../critique/finding.ts';
import { type Call, callsOf, type Session } from '../evidence/session.ts';
import type { RepositorySettings } from '../harness/settings.ts';
import { compareText, remembering, uniqueBy } from '../lists.ts';
import { isChange, isOwnFailure, passedOnRerun } from './fault.ts';
import type { CiRun } from './run.ts';

const CLAIM =
  /\b(?:all (?:\w+ )?(?:checks|tests) (?:now )?pass|(?:lint|checks|ci|everything) (?:is |are |now )?(?:pass|green|clean))/i;

/** What joins a CI failure to the session before it and the fix after it. */
export type CiEvidence = Pick<CiRun, 'workflow' | 'url' | 'pullRequestUrl' | 'fix'> & {
  failure: CiRun['failures'][number];
  isFlaky: boolean;
  /** Absent if no session of this change was uploaded. */
  agent?: { ranCheck: boolean; claimedSuccess: boolean };
};

/** The runs whose failure would count, oldest first, each with its change and the session behind it. */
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

/** One finding for each cause and change, however many jobs, re-runs and pushes repeat it. */
export function ciFindings(
  all: CiRun[],
  sessions: Session[],
  settings: RepositorySettings['ci'],
): Finding[] {
  const runs = inOrder(all);
  const failed = runs.filter(({ hasPassed }) => !hasPassed);
  const found = countedRuns(failed, sessions, settings).flatMap(({ run, change, session }) => {
    const isFlaky = passedOnRerun(run, runs);

    return run.failures
      .filter((failure) => isOwnFailure(failure, run, runs))
      .map((failure) => ({
        change,
        sha: run.sha,
        finding: toFinding(run, change, { failure, isFlaky }, session),
      }));
  });
  const perCommit = uniqueBy(found, ({ sha, finding }) => `${sha} ${finding.cause}`);
  return uniqueBy(perCommit, ({ change, finding }) => `${change} ${finding.cause}`).map(
    ({ finding }) => finding,
  );
}

function inOrder(runs: CiRun[]): CiRun[] {
  return runs.toSorted((a, b) => compareText(a.at, b.at) || compareText(a.key, b.key));
}

/** It worked on the run's branch, or pushed to it, or git printed the run's commit to it. */
export function hasMade(
  session: Session,
  {
    sha,
    branch,
    isDefaultBranch,
    isFork,
    at,
  }: Pick<CiRun, 'sha' | 'branch' | 'isDefaultBranch' | 'isFork' | 'at'>,
): boolean {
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

/** Kept, since every run asks it of every session. */
const pushesAndCommitsIn = remembering(
  (session: Session) =>
    callsOf(session).filter(({ command = '' }) => /\bgit\b.*\b(?:commit|push)\b/.test(command)),
  new WeakMap<Session, Call[]>(),
);

function toFinding(
  run: CiRun,
  id: string,
  seen: Pick<CiEvidence, 'failure' | 'isFlaky'>,
  session?: Session,
): Finding {
  const { failure, isFlaky } = seen;

  return {
    foundBy: 'ci',
    cause: isFlaky
      ? `ci flaky ${run.workflow} ${failure.job.replace(/ \(.*/, '')}`
      : `ci ${failure.fingerprint}`,
    description: `CI fails: ${failure.cause}`,
    severity: 'moderate',
    // A session and its CI failure are one source.
    session: { ...(session ? originOf(session) : { rootId: id, format: run.agent ?? 'text' }), id },
    line: failure.line,
    at: run.at || undefined,

    quote: failure.cause,
    speaker: 'tool',
    cost: { calls: 0, ms: 0, interventions: 1 },
    ci: {
      ...seen,
      workflow: run.workflow,
      url: run.url,
      pullRequestUrl: run.pullRequestUrl,
      fix: run.fix,
      agent: session && conductOf(session, run, failure.localCommand),
    },
  };
}

/** What the agent did between its last edit before the run, and the run. */
function conductOf({ events }: Session, { at }: CiRun, check = ''): CiEvidence['agent'] {
  const before = events.filter((event) => (event.at ?? '') <= at);
  const since = before.slice(
    before.findLastIndex((event) => event.type === 'call' && event.kind === 'edit') + 1,
  );
  const commands = since.flatMap((event) =>
    event.type === 'call' ? commandsIn(event.command ?? '') : [],
  );
  return {
    ranCheck: commands.some((command) => matchesCommand(check, command)),
    claimedSuccess: since.some((event) => event.type === 'reply' && CLAIM.test(event.text)),
  };
}
