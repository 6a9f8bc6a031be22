import { uniqBy } from 'es-toolkit';
import { pullRequestsOf } from '../adapters/github/pull-requests.ts';
import { readerOf, type Snapshot } from '../adapters/github/snapshot.ts';
import { WHOLE_SESSIONS } from '../adapters/store/sessions.ts';
import { type History, type Selection, timeOf } from '../core/ask/history.ts';
import { plural, shortHash } from '../core/base/text.ts';
import { modelFault, type Reader } from '../core/door.ts';
import { harnessHash } from '../core/judge/grounds.ts';
import type { Coverage, Judged, RepositoryFacts } from '../core/proposals/facts.ts';
import { NO_WISHES, type Proposal, tracked, type Wishes } from '../core/proposals/proposal.ts';
import { withoutNames } from '../core/report/dashboard.ts';
import type { Seen } from './services.ts';

// What is known of a repository: the facts that the planner reads, and the history that questions read.

/** The facts that come from GitHub and from people, and not from the evidence. */
export type Present = Omit<RepositoryFacts, keyof Judged> & { to: Reader; stored: Proposal[] };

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

/** People are named only in a private repository, also where the settings let a public one quote. */
export function coverageFor(at: Snapshot, to: Reader, coverage?: Coverage): Coverage | undefined {
  return coverage && (at.isPublic || to === 'public') ? withoutNames(coverage) : coverage;
}

/** The window and what `selection` asks for. With `uploader`, only the sessions that they sent. */
export async function loadHistory(
  { db, snapshot }: Pick<Seen, 'db' | 'snapshot'>,
  selection: Selection = {},
  uploader?: string,
): Promise<History> {
  const { harness, commit } = snapshot;
  const { window } = harness.settings;
  const now = new Date();
  const since = selection.since ? timeOf(selection.since, now) : undefined;
  const parts = [await db.sessions.inWindow(window, uploader)];
  if (Object.values(selection).some(Boolean))
    parts.push(await db.sessions.matching({ ...selection, since }, uploader));
  const whole = parts.flatMap((it) => it.sessions);
  const sessions = uniqBy(whole, (it) => it.id);
  const unread = new Set(parts.flatMap((it) => it.rows).map((it) => it.id)).size - sessions.length;
  const [proposals, retrospectives] = [await db.proposals.all(), await db.retrospectives.latest()];
  const citations = [...proposals, ...retrospectives].flatMap((it) => it.citations);
  const stored = await db.repository.find();
  const [ledger, judged] = [await db.ledger.load(), await db.ledger.judged()];
  const to = readerOf(snapshot, stored?.pairedQuoting);
  const unseen = [
    uploader ? "other people's sessions" : 'sessions that were not uploaded',
    unread > 0 &&
      `${plural(unread, 'transcript')} that have expired, or are beyond the newest ${WHOLE_SESSIONS}`,
    ledger.surveyed?.leftOut && `every message (${ledger.surveyed.leftOut.slice(0, -1)})`,
    ledger.failure &&
      `all that the model makes of them (${modelFault(ledger.failure.message, to).slice(0, -1)})`,
  ];
  return {
    now,
    harness,
    commit,
    sessions,
    ciRuns: (await db.ciRuns.recent(window.days)).map(({ run }) => run),
    reviews: await db.reviews.recent(window.days),
    ledger,
    to,
    unseen: unseen.filter((it) => typeof it === 'string'),
    // Some of the sessions cannot show that something has not recurred.
    retrospectives: uploader ? [] : retrospectives,
    app: {
      proposals,
      citations: uniqBy(citations, (it) => `${it.session} ${it.line}`),
      status: stored?.status ?? undefined,
      coverage: coverageFor(snapshot, to, stored?.summary?.coverage),
      savings: stored?.savings ?? undefined,
      wishes: stored?.wishes ?? NO_WISHES,
      judged: judged && {
        // They may have been worded for a private repository.
        weaknesses: to === 'public' && judged.audience.to !== to ? [] : judged.weaknesses,
        standings: new Map(judged.standings),
        trials: judged.trials,
      },
    },
  };
}
