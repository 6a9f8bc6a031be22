import { satisfies } from '../../guard/checks.ts';
import { commandsIn } from '../../guard/command.ts';
import { uniqueBy } from '../base/lists.ts';
import { countedRuns, inOrder } from '../ci/changes.ts';
import { isOwnFailure, passedOnRerun } from '../ci/fault.ts';
import type { CiRun } from '../ci/run.ts';
import type { RepositorySettings } from '../harness/settings.ts';
import type { Session } from '../sessions/session.ts';
import { type CiEvidence, type Finding, originOf } from './finding.ts';

const CLAIM =
  /\b(?:all (?:\w+ )?(?:checks|tests) (?:now )?pass|(?:lint|checks|ci|everything) (?:is |are |now )?(?:pass|green|clean))/i;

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
    ranCheck: commands.some((command) => satisfies(check, command)),
    claimedSuccess: since.some((event) => event.type === 'reply' && CLAIM.test(event.text)),
  };
}
