import { uniqBy } from 'es-toolkit';
import { satisfies } from '../../guard/runners.ts';
import { commandsIn } from '../../guard/command.ts';
import { countedRuns, inOrder, isOwnFailure, passedOnRerun } from '../ci/changes.ts';
import type { CiRun } from '../ci/run.ts';
import type { RepositorySettings } from '../harness/settings.ts';
import type { Session } from '../sessions/session.ts';
import { type CiEvidence, type CiOccurrence, originOf } from './occurrence.ts';

const CLAIM =
  /\b(?:all (?:\w+ )?(?:checks|tests) (?:now )?pass|(?:lint|checks|ci|everything) (?:is |are |now )?(?:pass|green|clean))/i;

/** One for each failure and change, however many jobs, re-runs and pushes repeat it. */
export function ciFailuresIn(
  all: CiRun[],
  sessions: Session[],
  settings: RepositorySettings['ci'],
): CiOccurrence[] {
  const runs = inOrder(all);
  const failed = runs.filter(({ hasPassed }) => !hasPassed);
  const found = countedRuns(failed, sessions, settings).flatMap(({ run, change, session }) => {
    const isFlaky = passedOnRerun(run, runs);

    return run.failures
      .filter((failure) => isOwnFailure(failure, run, runs))
      .map((failure) => ({
        sha: run.sha,
        it: toOccurrence(run, change, { failure, isFlaky }, session),
      }));
  });
  const perCommit = uniqBy(found, ({ sha, it }) => `${sha} ${nameOfFailure(it.ci)}`);
  return uniqBy(
    perCommit.map(({ it }) => it),
    ({ key }) => key,
  );
}

/** The same for the same failure on any branch. A flaky job fails in many ways. */
export function nameOfFailure({
  isFlaky,
  workflow,
  failure,
}: Pick<CiEvidence, 'isFlaky' | 'workflow' | 'failure'>): string {
  return isFlaky
    ? `ci flaky ${workflow} ${failure.job.replace(/ \(.*/, '')}`
    : `ci ${failure.fingerprint}`;
}

function toOccurrence(
  run: CiRun,
  id: string,
  seen: Pick<CiEvidence, 'failure' | 'isFlaky'>,
  session?: Session,
): CiOccurrence {
  const { failure } = seen;
  return {
    kind: 'ci',
    key: `${id} ${nameOfFailure({ ...seen, workflow: run.workflow })}`,
    // A session and its CI failure are one source.
    session: { ...(session ? originOf(session) : { rootId: id, format: run.agent ?? 'text' }), id },
    line: failure.line,
    at: run.at || undefined,

    quote: failure.cause,
    speaker: 'tool',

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
    ranCheck: commands.some((command) => satisfies(check, command)),
    claimedSuccess: since.some((event) => event.type === 'reply' && CLAIM.test(event.text)),
  };
}
