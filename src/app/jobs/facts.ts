import { pullRequestsOf } from '../../adapters/github/pull-requests.ts';
import { readerOf } from '../../adapters/github/snapshot.ts';
import type { Loaded } from '../../adapters/store/sessions.ts';
import { shortHash } from '../../core/base/text.ts';
import type { CiRun } from '../../core/ci/run.ts';
import type { Reader } from '../../core/door.ts';
import { harnessHash } from '../../core/judge/grounds.ts';
import type { Judged, RepositoryFacts } from '../../core/proposals/facts.ts';
import { type Proposal, tracked } from '../../core/proposals/proposal.ts';
import type { Wishes } from '../../core/proposals/wishes.ts';
import { recordOf, type WorkRecord } from '../../core/record/record.ts';
import { coverageOf } from '../../core/report/dashboard.ts';
import type { Seen } from '../services.ts';
import { isReading } from './polling.ts';

// A job that is stuck for longer than this no longer holds a pull request back.
const PATIENCE_MS = 10 * 60 * 1000;

/** The facts that come from GitHub and from people, and not from the evidence. */
export type Present = Omit<RepositoryFacts, keyof Judged> & { to: Reader; stored: Proposal[] };

export type Evidence = Pick<Judged, 'coverage'> & {
  record: WorkRecord;
  ciRuns: CiRun[];
  rows: Loaded['rows'];
  /** Sessions, CI logs, reviews or checkpoints are still being read, so the counts are about to change. */
  isPending: boolean;
};

/** A repository as it is now. Its proposals are as people have left them on GitHub. */
export async function presentOf(scope: Seen, wishes: Wishes): Promise<Present> {
  const { db, snapshot, isStateless, memory } = scope;
  const { harness, defaultBranch } = snapshot;
  const stored = await db.proposals.all();
  const pullRequests = await pullRequestsOf(snapshot, stored);
  return {
    now: new Date(),
    harness,
    defaultBranch,
    wishes,
    stored,
    proposals: stored.map((it) => ({ ...tracked(it, pullRequests.get(it.branch), harness) })),
    pullRequests,
    tasks: (await db.retrospectives.latest()).flatMap(({ task }) => task ?? []).reverse(),
    to: readerOf(snapshot, (await db.repository.find())?.pairedQuoting),
    isStateless,
    memory,
  };
}

/** The record of a repository's window. */
export async function evidenceOf(scope: Seen): Promise<Evidence> {
  const { db, isStateless } = scope;
  const { settings } = scope.snapshot.harness;
  const { window } = settings;
  // Asked first, so that a session that arrives meanwhile shows as waiting for its critique.
  const isPolling = (await isReading('reviews', scope)) || (await isReading('checkpoints', scope));
  const ciRows = await db.ciRuns.recent(window.days);
  const owed = [...(await db.sessions.uncritiquedSince()), ...ciRows.map(({ dueAt }) => dueAt)];
  const isWaiting = owed.some((since) => since && Date.now() - Number(since) < PATIENCE_MS);
  const { rows, sessions } = await db.sessions.inWindow(window);
  const ciRuns = ciRows.filter(({ dueAt }) => !dueAt).map(({ run }) => run);
  const stored = rows.map((it) => ({
    ...it,
    person: it.uploader.startsWith('user ') ? it.uploader : undefined,
  }));
  const reviews = await db.reviews.recent(window.days);
  const record = recordOf({ sessions, stored, ciRuns, reviews }, settings);
  // `run` cannot wait for the rate limit, and goes on with the newest evidence.
  if (isStateless) return { record, ciRuns, rows, isPending: isWaiting };
  const coverage = coverageOf(await db.sessions.lastUploads(), new Date());
  return { record, ciRuns, rows, coverage, isPending: isWaiting || isPolling };
}

/** Changes with whatever makes a judgement out of date. The event that did so brings the next one. */
export function stampOf({ harness, proposals, to }: Present): string {
  const merged = proposals.filter(({ merge }) => merge).map(({ branch }) => branch);
  return shortHash(JSON.stringify([harnessHash(harness), harness.settings, to, merged]));
}

/** All that the planner needs to know. */
export function factsOf(present: Present, judged: Judged): RepositoryFacts {
  const isOutdated = Boolean(present.memory?.isBrief) || judged.stamp !== stampOf(present);
  return {
    ...present,
    ...judged,
    audience: { ...judged.audience, to: present.to },
    standings: new Map(judged.standings),
    isEvidencePending: judged.isEvidencePending || isOutdated,
  };
}
