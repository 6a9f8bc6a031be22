import { ancestryIn, type Snapshot, takeSnapshot } from '../../adapters/github/snapshot.ts';
import { hasFailed } from '../../adapters/store/job-failures.ts';
import { loadLedger, saveLedger } from '../../adapters/store/ledgers.ts';
import { jobKey } from '../../adapters/store/owed.ts';
import {
  loadRepository,
  markReconciled,
  oweJudgement,
  updateRepository,
} from '../../adapters/store/repositories.ts';
import { waitingOrders } from '../../adapters/store/requests.ts';
import { missingSessions } from '../../adapters/store/sessions.ts';
import type { RepositoryId } from '../../adapters/store/tables.ts';
import { trendsIn } from '../../core/ask/trends.ts';
import { unique } from '../../core/base/lists.ts';
import { ciSources, reviewSources, sessionSources } from '../../core/effect/sources.ts';
import { type Standing, standingsOf } from '../../core/effect/standing.ts';
import { trialsOf } from '../../core/effect/trials.ts';
import { compression } from '../../core/judge/compress.ts';
import type { Grounds } from '../../core/judge/grounds.ts';
import { judge, type Judgement } from '../../core/judge/judge.ts';
import { decisionOn, withoutSessions } from '../../core/ledger/ledger.ts';
import type { Weakness } from '../../core/ledger/weakness.ts';
import { ModelError, type ModelFault, orModelError } from '../../core/model.ts';
import type { Judged } from '../../core/plan/facts.ts';
import { fileToCompress } from '../../core/plan/offers.ts';
import { revisionFor, withWanted } from '../../core/plan/orders.ts';
import { aboutToBeProposed } from '../../core/plan/plan.ts';
import { decisionsIn, type Proposal } from '../../core/proposals/proposal.ts';
import { isWanted, NO_WISHES } from '../../core/proposals/wishes.ts';
import { inBrief } from '../../core/record/occurrence.ts';
import { replayOfChange } from '../../core/replay/replay.ts';
import { prose } from '../../core/report/quoting.ts';
import type { JobServices } from '../services.ts';
import { loadEvidence, type StoredEvidence } from './evidence.ts';
import { factsOf, presentOf, stampOf } from './facts.ts';
import { followSettings } from './reviews.ts';

// After a rate limit or an outage, the next sweep is soon enough. These last longer.
const LONG_WAIT_MS = 30 * 60 * 1000;
const LASTING: ModelFault[] = ['budget', 'unauthorised', 'rejected'];

/** The only job that reads a repository's evidence or waits for the model. It writes the ledger, and a reconcile follows. */
export async function judgeRepository(services: JobServices, id: RepositoryId): Promise<void> {
  const { store, log } = services;
  const stored = await loadRepository(store, id);
  // The backfill brings earlier decisions, and asks for this job when it is done.
  if (!stored || (stored.isBackfillOwed && !(await hasFailed(store, jobKey('backfill', id)))))
    return;
  const repository = await services.repositoryFor(id, { confirms: true });
  const snapshot = repository && (await takeSnapshot(repository));
  if (snapshot) return writeLedger(services, snapshot, false);
  log.info(
    { repositoryId: id },
    'The repository is gone, archived or empty, or the App is suspended or removed there',
  );
  await updateRepository(store, id, { judged: stored.requested, modelRetryAt: null });
  await markReconciled(store, id, stored.requested);
}

/** `isAsked`: a person is waiting, so any news is worth a survey. The caller holds the judge job's lock. */
export async function writeLedger(
  services: JobServices,
  snapshot: Snapshot,
  isAsked: boolean,
): Promise<void> {
  const { store, log } = services;
  const { id, harness } = snapshot;
  // A retry of the model has no event of its own, and its result needs a reconcile too.
  await oweJudgement(store, id);
  const stored = await loadRepository(store, id);
  await followSettings(services, id, harness);
  // One order at a time, so that each is answered from the state that it led to.
  const [order] = await waitingOrders(store, id);
  const present = await presentOf(
    services,
    snapshot,
    withWanted(stored?.wishes ?? NO_WISHES, order),
  );
  const { proposals, wishes, quotesPeople, now } = present;
  const evidence = await loadEvidence(services, snapshot);
  const { record, rows, isPending } = evidence;
  const decisions = decisionsIn(proposals, wishes, harness);
  const grounds = {
    record,
    harness,
    decisions,
    quotesPeople,
    isWanted: (it: string) => isWanted(it, wishes.wanted),
  };

  const setUp = harness.settingsFault ? undefined : services.modelFor(id);
  const isResting = !isAsked && Number(stored?.modelRetryAt) > Date.now();
  const model = isResting ? undefined : setUp;
  // While sessions keep arriving, a survey would be out of date at once.
  const asking =
    model && (!isPending || order || isAsked)
      ? { model, name: services.modelName, now, isAsked }
      : undefined;
  let judgement = await judge(grounds, await loadLedger(store, id), asking);

  const path = fileToCompress(judgement.weaknesses, proposals, harness, wishes);
  const compressed = path ? await orModelError(compression(path, harness, model)) : undefined;
  const revision = order && (await revisionFor(order, proposals, harness, model));
  const errors = [
    ...judgement.errors,
    ...[compressed, revision].filter((it) => it instanceof ModelError),
  ];
  const reviewed = record.messages.flatMap(({ review }) => review?.number ?? []);
  const counted = {
    stamp: stampOf(present),
    standings: [...(await standingsIn(evidence, judgement.weaknesses, proposals, snapshot))],
    trials: await trialsOf(harness, record.sessions, judgement.weaknesses, proposals),
    compression: compressed instanceof ModelError ? undefined : compressed,
    order: order && {
      key: order.key,
      ...(revision instanceof Error ? { refusal: refusalFor(revision) } : { revision }),
    },
    unreadReviews: setUp
      ? undefined
      : { comments: reviewed.length, pulls: unique(reviewed).length },
    isEvidencePending: isPending,
  };
  const judgedOf = ({ weaknesses, ledger }: Judgement): Judged => {
    const failure = errors[0]?.message ?? ledger.failure?.message;
    const modelUse = !setUp ? 'none' : failure || isResting ? 'partial' : 'full';
    return {
      ...counted,
      weaknesses: forStorage(weaknesses, grounds),
      audience: {
        sessionCount: record.sessionCount,
        reviewCount: record.reviews.length,
        ciFailures: record.ci.length,
        quotesPeople,
        modelUse,
      },
      replays: ledger.replays,
      wasModelAway: Boolean(setUp) && (isResting || errors.some(({ isTemporary }) => isTemporary)),
      modelNotes: setUp && [failure ?? [], ledger.surveyed?.leftOut ?? []].flat(),
    };
  };

  const next = asking && aboutToBeProposed(factsOf(present, judgedOf(judgement)));
  const replay = next && (await orModelError(replayOfChange(next, judgement, grounds, asking)));
  if (replay instanceof ModelError) errors.push(replay);
  else if (replay) judgement = replay;

  for (const { message, fault } of errors) log.warn({ repositoryId: id, fault }, message);
  const passing = errors.find(({ isTemporary }) => isTemporary);
  const waitMs = passing && LASTING.includes(passing.fault) ? LONG_WAIT_MS : services.modelRetryMs;
  const newest = rows.reduce((latest, { endedAt }) => Math.max(latest, Number(endedAt)), 0);
  const ledger = passing
    ? { ...judgement.ledger, failure: { message: passing.message, isTemporary: true } }
    : judgement.ledger;
  await store.transaction().execute(async (transaction) => {
    const gone = await missingSessions(transaction, id, [...record.people.keys()]);
    if (gone.length > 0) await saveLedger(transaction, id, withoutSessions(ledger, gone));
    else await saveLedger(transaction, id, ledger, judgedOf(judgement));
    await updateRepository(transaction, id, {
      judged: stored?.requested,
      trends:
        newest > 0
          ? JSON.stringify(trendsIn(record.sessions, new Date(newest).toISOString()))
          : null,
      modelRetryAt: passing
        ? new Date(Date.now() + waitMs)
        : isResting
          ? stored?.modelRetryAt
          : null,
    });
  });
  await services.queues.reconcile.add(id);
}

/** Only what people may see or have decided about, and of each text only what a description can show. */
function forStorage(weaknesses: Weakness[], { decisions = [], isWanted }: Grounds): Weakness[] {
  return weaknesses
    .filter((it) => it.state !== 'routine' || decisionOn(it, decisions) || isWanted?.(it.id))
    .map((it) => ({ ...it, occurrences: it.occurrences.map(inBrief) }));
}

function standingsIn(
  { record, ciRuns, rows }: StoredEvidence,
  weaknesses: Weakness[],
  proposals: Proposal[],
  snapshot: Snapshot,
): Promise<Map<string, Standing>> {
  const { harness } = snapshot;
  const sources = proposals.some(({ merge }) => merge)
    ? {
        sessions: sessionSources(record, rows),
        reviews: reviewSources(record),
        ci: ciSources(ciRuns, record.sessions, harness.settings),
      }
    : { sessions: [], reviews: [], ci: [] };
  return standingsOf(proposals, { harness, weaknesses, sources, contains: ancestryIn(snapshot) });
}

function refusalFor(error: Error): string {
  return error instanceof ModelError
    ? `${prose(error.message)} I have left it as it was.`
    : prose(error.message);
}
