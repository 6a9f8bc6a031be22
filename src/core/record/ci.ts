import { sortBy, takeRightWhile, uniqBy } from 'es-toolkit';
import { commandsIn } from '../../guard/command.ts';
import { satisfies } from '../../guard/runners.ts';
import { DAY_MS, HOUR_MS } from '../base/time.ts';
import type { CiLog } from '../ci/log.ts';
import {
  type CiRun,
  type CiSettings,
  type CountedRun,
  countedRuns,
  greenAfter,
} from '../ci/run.ts';
import type { Session } from '../sessions/session.ts';
import { type CiEvidence, type CiOccurrence, originOf } from './occurrence.ts';

const CLAIM =
  /\b(?:all (?:\w+ )?(?:checks|tests) (?:now )?pass|(?:lint|checks|ci|everything) (?:is |are |now )?(?:pass|green|clean))/i;
// A broken base can fail a branch before its own run ends, and until the branch takes the fix.
const AROUND_RED_BASE = { before: HOUR_MS, after: DAY_MS };

/** One for each failure and change, however many jobs, re-runs and pushes repeat it. */
export function ciFailuresIn(all: CiRun[], sessions: Session[], ci: CiSettings): CiOccurrence[] {
  const runs = sortBy(all, ['at', 'key']);
  const failed = runs.filter(({ hasPassed }) => !hasPassed);
  const found = countedRuns(failed, sessions, ci).flatMap((counted) =>
    failuresOf(counted, runs).map((it) => ({ it, sha: counted.run.sha })),
  );
  const perCommit = uniqBy(found, ({ sha, it }) => `${sha} ${nameOfFailure(it.ci)}`);
  return uniqBy(perCommit, ({ it }) => it.key).map(({ it }) => it);
}

/** The same for the same failure on any branch. A flaky job fails in many ways. Stored decisions rest on it. */
export function nameOfFailure({ isFlaky, workflow, failure }: CiEvidence): string {
  const { job, fingerprint } = failure;
  return isFlaky ? `ci flaky ${workflow} ${job.replace(/ \(.*/, '')}` : `ci ${fingerprint}`;
}

function failuresOf({ run, change: id, session }: CountedRun, runs: CiRun[]): CiOccurrence[] {
  const { workflow, url, pullRequestUrl, fix, at, sha } = run;
  // Only the same run id is a re-run: a `pull_request` run of that commit tests the merge.
  const isFlaky = runs
    .filter((it) => it.sha === sha && it.actions?.runId === run.actions?.runId)
    .some((it) => it.hasPassed && it.at > at && it.workflow === workflow);
  // A session and its CI failure are one source.
  const origin = session ? originOf(session) : { rootId: id, format: run.agent ?? 'text' };
  const source = { ...origin, id };
  const own = run.failures.filter((it) => isOwnFailure(it, run, runs));
  return own.map((failure) => {
    const agent = session && conductOf(session, run, failure.localCommand);
    const ci = { failure, isFlaky, workflow, url, pullRequestUrl, fix, agent };
    const place = { key: `${id} ${nameOfFailure(ci)}`, line: failure.line, at: at || undefined };
    return { ...place, kind: 'ci', session: source, quote: failure.cause, speaker: 'tool', ci };
  });
}

/** Whether a failure comes from the run's own change. `runs` are oldest first. */
function isOwnFailure(failure: CiLog, run: CiRun, runs: CiRun[]): boolean {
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

/** What the agent did between its last edit before the run, and the run. */
function conductOf({ events }: Session, { at }: CiRun, check = ''): CiEvidence['agent'] {
  const before = events.filter((it) => (it.at ?? '') <= at);
  const since = takeRightWhile(before, (it) => it.type !== 'call' || it.kind !== 'edit');
  const commands = since.flatMap((it) => (it.type === 'call' ? commandsIn(it.command ?? '') : []));
  const claimedSuccess = since.some((it) => it.type === 'reply' && CLAIM.test(it.text));
  return { ranCheck: commands.some((it) => satisfies(check, it)), claimedSuccess };
}
