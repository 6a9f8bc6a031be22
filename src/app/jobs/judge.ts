import { uniq } from 'es-toolkit';
import { ancestryIn, type Snapshot, takeSnapshot } from '../../adapters/github/snapshot.ts';
import { hasFailed } from '../../adapters/store/job-failures.ts';
import { loadLedger, saveLedger } from '../../adapters/store/ledgers.ts';
import { forgetAnswers } from '../../adapters/store/model-answers.ts';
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
import { modelFault, toModel } from '../../core/door.ts';
import { ciSources, reviewSources, sessionSources } from '../../core/effect/sources.ts';
import { type Standing, standingsOf } from '../../core/effect/standing.ts';
import { trialsOf } from '../../core/effect/trials.ts';
import { compression } from '../../core/judge/compress.ts';
import type { Asking, Grounds } from '../../core/judge/grounds.ts';
import { judge, type Judgement } from '../../core/judge/judge.ts';
import { decisionOn, withoutSessions } from '../../core/ledger/ledger.ts';
import type { Weakness } from '../../core/ledger/weakness.ts';
import { type Model, ModelError, type ModelFault, orModelError } from '../../core/model.ts';
import type { Judged } from '../../core/plan/facts.ts';
import { fileToCompress } from '../../core/plan/offers.ts';
import { type Order, revisionFor, withWanted } from '../../core/plan/orders.ts';
import { aboutToBeProposed } from '../../core/plan/plan.ts';
import { decisionsIn } from '../../core/proposals/decisions.ts';
import { isWanted, NO_WISHES } from '../../core/proposals/wishes.ts';
import { inBrief } from '../../core/record/occurrence.ts';
import { replayOfChange } from '../../core/replay/replay.ts';
import { prose } from '../../core/report/quoting.ts';
import type { JobServices } from '../services.ts';
import { loadEvidence, type StoredEvidence } from './evidence.ts';
import { factsOf, type Present, presentOf, stampOf } from './facts.ts';
import { followSettings } from './reviews.ts';

// After a rate limit or an outage, the next sweep is soon enough. These last longer.
const LONG_WAIT_MS = 30 * 60 * 1000;
const LASTING: ModelFault[] = ['budget', 'unauthorised', 'rejected'];

type Inputs = {
  snapshot: Snapshot;
  stored: Awaited<ReturnType<typeof loadRepository>>;
  order?: Order;
  present: Present;
  evidence: StoredEvidence;
  grounds: Grounds;
};

/** There is no `model` while it rests after a failure, and no `asking` while a survey must wait. */
type Access = { isSetUp: boolean; restsUntil?: Date; model?: Model; asking?: Asking };

type Reworded = Judgement & Pick<Judged, 'compression' | 'order'>;
type Result = Reworded & Pick<Judged, 'standings' | 'trials'>;

/** The only job that reads a repository's evidence or waits for the model. It writes the ledger, and a reconcile follows. */
export async function judgeRepository(services: JobServices, id: RepositoryId): Promise<void> {
  const { store, log } = services;
  const stored = await loadRepository(store, id);
  // The backfill brings earlier decisions, and asks for this job when it is done.
  if (!stored || (stored.isBackfillOwed && !(await hasFailed(store, jobKey('backfill', id)))))
    return;
  const repository = await services.repositoryFor(id, { confirms: true });
  const snapshot = repository && (await takeSnapshot(repository));
  if (snapshot) return writeLedger(services, snapshot, false, stored.requested);
  log.info(
    { repositoryId: id },
    'The repository is gone, archived or empty, or the App is suspended or removed there',
  );
  await updateRepository(store, id, { judged: stored.requested, modelRetryAt: null });
  await markReconciled(store, id, stored.requested);
}

/**
 * `isAsked`: a person is waiting, so any news is worth a survey. `requested` is the count of events
 * from before the snapshot. The caller holds the judge job's lock.
 */
export async function writeLedger(
  services: JobServices,
  snapshot: Snapshot,
  isAsked: boolean,
  requested?: number,
): Promise<void> {
  const { store, log, queues } = services;
  const { id } = snapshot;
  // A retry of the model has no event of its own, and its result needs a reconcile too.
  await oweJudgement(store, id);
  const inputs = await gather(services, snapshot);
  // The snapshot may lack a push that came while it was taken, so that push stays owed.
  if (inputs.stored && requested !== undefined) inputs.stored.requested = requested + 1;
  const access = accessToModel(services, inputs, isAsked);
  const judgement = await judge(inputs.grounds, await loadLedger(store, id), access.asking);
  const reworded = await withRewordings(judgement, inputs, access);
  const measured = await withEffects(reworded, inputs);
  const result = await withReplay(measured, inputs, access);
  for (const { message, fault } of result.errors) log.warn({ repositoryId: id, fault }, message);
  await save(services, result, inputs, access);
  await queues.reconcile.add(id);
}

async function gather(services: JobServices, snapshot: Snapshot): Promise<Inputs> {
  const { id, harness } = snapshot;
  const stored = await loadRepository(services.store, id);
  await followSettings(services, id, harness);
  // One order at a time, so that each is answered from the state that it led to.
  const [order] = await waitingOrders(services.store, id);
  const wishes = withWanted(stored?.wishes ?? NO_WISHES, order);
  const present = await presentOf(services, snapshot, wishes);
  const evidence = await loadEvidence(services, snapshot);
  const grounds = {
    record: evidence.record,
    harness,
    decisions: decisionsIn(present.proposals, wishes, harness),
    to: present.to,
    isWanted: (it: string) => isWanted(it, wishes.wanted),
  };
  return { snapshot, stored, order, present, evidence, grounds };
}

function accessToModel(services: JobServices, inputs: Inputs, isAsked: boolean): Access {
  const { snapshot, stored, order, present, evidence } = inputs;
  const connected = snapshot.harness.settingsFault ? undefined : services.modelFor(snapshot.id);
  if (!connected) return { isSetUp: false };
  const model = toModel(connected, snapshot.harness);
  const restsUntil = stored?.modelRetryAt;
  if (!isAsked && restsUntil && Number(restsUntil) > Date.now())
    return { isSetUp: true, restsUntil };
  // While sessions keep arriving, a survey would be out of date at once.
  if (evidence.isPending && !order && !isAsked) return { isSetUp: true, model };
  const asking = { model, name: services.modelName, now: present.now, isAsked };
  return { isSetUp: true, model, asking };
}

/** Adds a shorter wording for a full rules section, and the new wording that an order asks for. */
async function withRewordings(
  judgement: Judgement,
  { present, order }: Inputs,
  { model }: Access,
): Promise<Reworded> {
  const { proposals, harness, wishes } = present;
  const path = fileToCompress({ weaknesses: judgement.weaknesses, proposals, harness, wishes });
  const shorter = path ? await orModelError(compression(path, harness, model)) : undefined;
  const revision = order && (await revisionFor(order, proposals, harness, model));
  const answer =
    revision instanceof Error ? { refusal: refusalFor(revision, present) } : { revision };
  return {
    ...judgement,
    errors: [...judgement.errors, ...[shorter, revision].filter((it) => it instanceof ModelError)],
    compression: shorter instanceof ModelError ? undefined : shorter,
    order: order && { key: order.key, ...answer },
  };
}

/** Adds how merged changes and observing hook rules are doing. */
async function withEffects(result: Reworded, inputs: Inputs): Promise<Result> {
  const { present, evidence } = inputs;
  const { harness, proposals } = present;
  const { weaknesses } = result;
  return {
    ...result,
    standings: [...(await standingsIn(inputs, weaknesses))],
    trials: await trialsOf(harness, evidence.record.sessions, weaknesses, proposals),
  };
}

/** Replays the line that the planner would propose next. That may change its verdict. */
async function withReplay(result: Result, inputs: Inputs, access: Access): Promise<Result> {
  const { asking } = access;
  const next =
    asking && aboutToBeProposed(factsOf(inputs.present, judgedOf(result, inputs, access)));
  if (!next) return result;
  const replayed = await orModelError(replayOfChange(next, result, inputs.grounds, asking));
  return replayed instanceof ModelError
    ? { ...result, errors: [...result.errors, replayed] }
    : { ...result, ledger: replayed.ledger, weaknesses: replayed.weaknesses };
}

async function save(
  { store, modelRetryMs }: JobServices,
  result: Result,
  inputs: Inputs,
  access: Access,
): Promise<void> {
  const {
    snapshot: { id },
    stored,
    evidence: { record, rows },
  } = inputs;
  const passing = result.errors.find(({ isTemporary }) => isTemporary);
  const waitMs = passing && LASTING.includes(passing.fault) ? LONG_WAIT_MS : modelRetryMs;
  const modelRetryAt = passing ? new Date(Date.now() + waitMs) : (access.restsUntil ?? null);
  const ledger = passing
    ? { ...result.ledger, failure: { message: passing.message, isTemporary: true } }
    : result.ledger;
  const newest = rows.reduce((latest, { endedAt }) => Math.max(latest, Number(endedAt)), 0);
  const trends = newest
    ? JSON.stringify(trendsIn(record.sessions, new Date(newest).toISOString()))
    : null;
  await store.transaction().execute(async (transaction) => {
    // A session may have been forgotten while the model was at work.
    const gone = await missingSessions(transaction, id, [...record.people.keys()]);
    if (gone.length > 0) {
      await saveLedger(transaction, id, withoutSessions(ledger, gone));
      await forgetAnswers(transaction, id);
    } else await saveLedger(transaction, id, ledger, judgedOf(result, inputs, access));
    await updateRepository(transaction, id, { judged: stored?.requested, trends, modelRetryAt });
  });
}

/** What the reconcile job reads. */
function judgedOf(
  { weaknesses, ledger, errors, ...rest }: Result,
  { present, evidence, grounds }: Inputs,
  { isSetUp, restsUntil }: Access,
): Judged {
  const { record, coverage, isPending } = evidence;
  const failure = errors[0]?.message ?? ledger.failure?.message;
  const reviewed = record.messages.flatMap(({ review }) => review?.number ?? []);
  return {
    ...rest,
    stamp: stampOf(present),
    weaknesses: forStorage(weaknesses, grounds),
    audience: {
      sessionCount: record.sessionCount,
      reviewCount: record.reviews.length,
      ciFailures: record.ci.length,
      to: present.to,
      modelUse: !isSetUp ? 'none' : failure || restsUntil ? 'partial' : 'full',
    },
    coverage,
    replays: ledger.replays,
    unreadReviews: isSetUp
      ? undefined
      : { comments: reviewed.length, pulls: uniq(reviewed).length },
    modelNotes: isSetUp
      ? [failure ? modelFault(failure, present.to) : [], ledger.surveyed?.leftOut ?? []].flat()
      : undefined,
    isEvidencePending: isPending,
    wasModelAway: Boolean(restsUntil) || errors.some(({ isTemporary }) => isTemporary),
  };
}

/** Only what people may see or have decided about, and of each text only what a description can show. */
function forStorage(weaknesses: Weakness[], { decisions = [], isWanted }: Grounds): Weakness[] {
  return weaknesses
    .filter((it) => it.state !== 'routine' || decisionOn(it, decisions) || isWanted?.(it.id))
    .map((it) => ({ ...it, occurrences: it.occurrences.map(inBrief) }));
}

function standingsIn(
  { snapshot, present, evidence }: Inputs,
  weaknesses: Weakness[],
): Promise<Map<string, Standing>> {
  const { harness, proposals, isStateless } = present;
  const { record, ciRuns, rows } = evidence;
  const sources = proposals.some(({ merge }) => merge)
    ? {
        // To `run`, every transcript has just arrived, however old it is.
        sessions: sessionSources(record, isStateless ? [] : rows),
        reviews: reviewSources(record),
        ci: ciSources(ciRuns, record.sessions, harness.settings),
      }
    : { sessions: [], reviews: [], ci: [] };
  return standingsOf(proposals, { harness, weaknesses, sources, contains: ancestryIn(snapshot) });
}

function refusalFor(error: Error, { to }: Present): string {
  return error instanceof ModelError
    ? `${prose(modelFault(error.message, to))} I have left it as it was.`
    : prose(error.message);
}
