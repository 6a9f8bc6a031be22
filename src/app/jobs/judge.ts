import { maxBy, uniq } from 'es-toolkit';
import { ancestryIn, takeSnapshot } from '../../adapters/github/snapshot.ts';
import type { Loaded } from '../../adapters/store/sessions.ts';
import { trendsIn } from '../../core/ask/rates.ts';
import type { CiRun } from '../../core/ci/run.ts';
import { modelFault, toModel } from '../../core/door.ts';
import { ciSources, reviewSources, sessionSources } from '../../core/effect/sources.ts';
import { standingsOf } from '../../core/effect/standing.ts';
import { trialsOf } from '../../core/effect/trials.ts';
import type { Asking, Grounds } from '../../core/judge/grounds.ts';
import { judge, type Judgement } from '../../core/judge/judge.ts';
import { compression } from '../../core/judge/compress.ts';
import { decisionOn, withoutSessions } from '../../core/ledger/ledger.ts';
import { type Model, ModelError, type ModelFault, orModelError } from '../../core/model.ts';
import { fileToCompress } from '../../core/plan/offers.ts';
import { type Order, revisionFor, withWanted } from '../../core/plan/orders.ts';
import { aboutToBeProposed } from '../../core/plan/plan.ts';
import { decisionsIn } from '../../core/proposals/decisions.ts';
import type { Judged } from '../../core/proposals/facts.ts';
import { isWanted, NO_WISHES } from '../../core/proposals/proposal.ts';
import { inBrief } from '../../core/record/occurrence.ts';
import { recordOf, type WorkRecord } from '../../core/record/record.ts';
import { replayOfChange } from '../../core/replay/replay.ts';
import { coverageOf } from '../../core/report/dashboard.ts';
import { prose } from '../../core/report/quoting.ts';
import { factsOf, type Present, presentOf, stampOf } from '../facts.ts';
import type { Scope, Seen } from '../services.ts';
import { isReading } from './polling.ts';
import { followSettings } from './reviews.ts';

// A job that is stuck for longer than this no longer holds a pull request back.
const PATIENCE_MS = 10 * 60 * 1000;
// After a rate limit or an outage, the next sweep is soon enough. These last longer.
const LONG_WAIT_MS = 30 * 60 * 1000;
const LASTING: ModelFault[] = ['budget', 'unauthorised', 'rejected'];

type Evidence = Pick<Judged, 'coverage'> & {
  record: WorkRecord;
  ciRuns: CiRun[];
  rows: Loaded['rows'];
  /** Sessions, CI logs, reviews or checkpoints are still being read, so the counts are about to change. */
  isPending: boolean;
};

type Inputs = Evidence & {
  scope: Seen;
  order?: Order;
  present: Present;
  grounds: Grounds;
  hasModel: boolean;
  /** There is no `model` while it rests after a failure, and no `asking` while a survey must wait. */
  restsUntil?: Date;
  model?: Model;
  asking?: Asking;
};

type Reworded = Judgement & Pick<Judged, 'compression' | 'order'>;
type Result = Reworded & Pick<Judged, 'standings' | 'trials'>;

/** The only job that reads a repository's evidence or waits for the model. It writes the ledger, and a reconcile follows. */
export async function judgeRepository(scope: Scope): Promise<void> {
  // The backfill brings earlier decisions, and asks for this job when it is done.
  const isBackfillOwed = (await scope.db.repository.find())?.isBackfillOwed;
  if (!isBackfillOwed || (await scope.db.hasFailed('backfill'))) await writeLedger(scope, false);
}

/** `isAsked`: a person is waiting, so any news is worth a survey. The caller holds the judge job's lock. */
export async function writeLedger(scope: Scope, isAsked: boolean): Promise<void> {
  const { db, log } = scope;
  // A retry of the model has no event of its own, and its result needs a reconcile too. The count
  // is from before the snapshot, so that a push that comes while that is taken stays owed.
  const { requested = 0 } = (await db.repository.oweJudgement()) ?? {};
  const repository = await scope.open({ confirms: true });
  const snapshot = repository && (await takeSnapshot(repository));
  if (!snapshot) {
    log.info('The repository is gone, archived or empty, or the App is suspended or removed there');
    await db.repository.update({ judged: requested, modelRetryAt: null });
    return db.repository.markReconciled(requested);
  }
  const inputs = await gather({ ...scope, snapshot }, isAsked);
  const judgement = await judge(inputs.grounds, await db.ledger.load(), inputs.asking);
  const reworded = await withRewordings(judgement, inputs);
  const result = await withReplay(await withEffects(reworded, inputs), inputs);
  for (const { message, fault } of result.errors) log.warn({ fault }, message);
  await save(result, inputs, requested);
  await scope.enqueue('reconcile');
}

async function gather(scope: Seen, isAsked: boolean): Promise<Inputs> {
  const { harness } = scope.snapshot;
  const stored = await scope.db.repository.find();
  await followSettings(scope, harness);
  // One order at a time, so that each is answered from the state that it led to.
  const [order] = await scope.db.requests.waitingOrders();
  const wishes = withWanted(stored?.wishes ?? NO_WISHES, order);
  const present = await presentOf(scope, wishes);
  const evidence = await evidenceOf(scope);
  const decisions = decisionsIn(present.proposals, wishes, harness);
  const wants = (it: string): boolean => isWanted(it, wishes.wanted);
  const grounds = { record: evidence.record, harness, decisions, to: present.to, isWanted: wants };
  const connected = harness.settingsFault ? undefined : scope.model();
  const inputs = { scope, order, present, ...evidence, grounds, hasModel: Boolean(connected) };
  if (!connected) return inputs;
  const restsUntil = stored?.modelRetryAt;
  if (!isAsked && restsUntil && Number(restsUntil) > Date.now()) return { ...inputs, restsUntil };
  const model = toModel(connected, harness);
  // While sessions keep arriving, a survey would be out of date at once.
  if (evidence.isPending && !order && !isAsked) return { ...inputs, model };
  return { ...inputs, model, asking: { model, name: scope.modelName, now: present.now, isAsked } };
}

/** The record of a repository's window. */
async function evidenceOf(scope: Seen): Promise<Evidence> {
  const { db, isStateless } = scope;
  const { settings } = scope.snapshot.harness;
  // Asked first, so that a session that arrives meanwhile shows as waiting for its critique.
  const isPolling = (await isReading('reviews', scope)) || (await isReading('checkpoints', scope));
  const ciRows = await db.ciRuns.recent(settings.window.days);
  const owed = [...(await db.sessions.uncritiquedSince()), ...ciRows.map(({ dueAt }) => dueAt)];
  const isWaiting = owed.some((since) => since && Date.now() - Number(since) < PATIENCE_MS);
  const { rows, sessions } = await db.sessions.inWindow(settings.window);
  const ciRuns = ciRows.filter(({ dueAt }) => !dueAt).map(({ run }) => run);
  const personOf = (it: string): string | undefined => (it.startsWith('user ') ? it : undefined);
  const stored = rows.map((it) => ({ ...it, person: personOf(it.uploader) }));
  const reviews = await db.reviews.recent(settings.window.days);
  const record = recordOf({ sessions, stored, ciRuns, reviews }, settings);
  // `run` cannot wait for the rate limit, and goes on with the newest evidence.
  if (isStateless) return { record, ciRuns, rows, isPending: isWaiting };
  const coverage = coverageOf(await db.sessions.lastUploads(), new Date());
  return { record, ciRuns, rows, coverage, isPending: isWaiting || isPolling };
}

/** Adds a shorter wording for a full rules section, and the new wording that an order asks for. */
async function withRewordings(judgement: Judgement, inputs: Inputs): Promise<Reworded> {
  const { present, order, model } = inputs;
  const { proposals, harness, wishes, to } = present;
  const path = fileToCompress({ weaknesses: judgement.weaknesses, proposals, harness, wishes });
  const shorter = path ? await orModelError(compression(path, harness, model)) : undefined;
  const revision = order && (await revisionFor(order, proposals, harness, model));
  const refusalFor = (error: Error): string =>
    error instanceof ModelError
      ? `${prose(modelFault(error.message, to))} I have left it as it was.`
      : prose(error.message);
  const answer = revision instanceof Error ? { refusal: refusalFor(revision) } : { revision };
  return {
    ...judgement,
    errors: [...judgement.errors, ...[shorter, revision].filter((it) => it instanceof ModelError)],
    compression: shorter instanceof ModelError ? undefined : shorter,
    order: order && { key: order.key, ...answer },
  };
}

/** Adds how merged changes and observing hook rules are doing. */
async function withEffects(result: Reworded, inputs: Inputs): Promise<Result> {
  const { harness, proposals, isStateless } = inputs.present;
  const { record, ciRuns, rows } = inputs;
  const { weaknesses } = result;
  const trials = await trialsOf(harness, record.sessions, weaknesses, proposals);
  if (!proposals.some(({ merge }) => merge)) return { ...result, trials, standings: [] };
  const sources = {
    // To `run`, every transcript has just arrived, however old it is.
    sessions: sessionSources(record, isStateless ? [] : rows),
    reviews: reviewSources(record),
    ci: ciSources(ciRuns, record.sessions, harness.settings),
  };
  const contains = ancestryIn(inputs.scope.snapshot);
  const standings = await standingsOf(proposals, { harness, weaknesses, sources, contains });
  return { ...result, trials, standings: [...standings] };
}

/** Replays the line that the planner would propose next. That may change its verdict. */
async function withReplay(result: Result, inputs: Inputs): Promise<Result> {
  const { present, grounds, asking } = inputs;
  const next = asking && aboutToBeProposed(factsOf(present, judgedOf(result, inputs)));
  if (!next) return result;
  const replayed = await orModelError(replayOfChange(next, result, grounds, asking));
  return replayed instanceof ModelError
    ? { ...result, errors: [...result.errors, replayed] }
    : { ...result, ledger: replayed.ledger, weaknesses: replayed.weaknesses };
}

async function save(result: Result, inputs: Inputs, judged: number): Promise<void> {
  const { scope, record, rows } = inputs;
  const passing = result.errors.find(({ isTemporary }) => isTemporary);
  const waitMs = passing && LASTING.includes(passing.fault) ? LONG_WAIT_MS : scope.sweepMs;
  const modelRetryAt = passing ? new Date(Date.now() + waitMs) : (inputs.restsUntil ?? null);
  const failure = passing && { failure: { message: passing.message, isTemporary: true } };
  const ledger = { ...result.ledger, ...failure };
  const newest = maxBy(rows, ({ endedAt }) => Number(endedAt))?.endedAt;
  const trends = newest ? trendsIn(record.sessions, newest.toISOString()) : null;
  await scope.db.transaction(async (db) => {
    // A session may have been forgotten while the model was at work.
    const gone = await db.sessions.missing([...record.people.keys()]);
    if (gone.length > 0) {
      await db.ledger.save(withoutSessions(ledger, gone));
      await db.modelAnswers.delete();
    } else await db.ledger.save(ledger, judgedOf(result, inputs));
    await db.repository.update({ judged, trends, modelRetryAt });
  });
}

/** What the reconcile job reads. */
function judgedOf({ weaknesses, ledger, errors, ...rest }: Result, inputs: Inputs): Judged {
  const { present, record, coverage, isPending, hasModel, restsUntil } = inputs;
  const { decisions = [], isWanted } = inputs.grounds;
  const failure = errors[0]?.message ?? ledger.failure?.message;
  const notes = [failure ? modelFault(failure, present.to) : [], ledger.surveyed?.leftOut ?? []];
  const reviewed = record.messages.flatMap(({ review }) => review?.number ?? []);
  const unreadReviews = { comments: reviewed.length, pulls: uniq(reviewed).length };
  const modelUse = failure || restsUntil ? 'partial' : 'full';
  return {
    ...rest,
    ...(hasModel ? { modelNotes: notes.flat() } : { unreadReviews }),
    stamp: stampOf(present),
    // Only what people may see or have decided about, and of each text only what a description can show.
    weaknesses: weaknesses
      .filter((it) => it.state !== 'routine' || decisionOn(it, decisions) || isWanted?.(it.id))
      .map((it) => ({ ...it, occurrences: it.occurrences.map(inBrief) })),
    audience: {
      sessionCount: record.sessionCount,
      reviewCount: record.reviews.length,
      ciFailures: record.ci.length,
      to: present.to,
      modelUse: hasModel ? modelUse : 'none',
    },
    coverage,
    replays: ledger.replays,
    isEvidencePending: isPending,
    wasModelAway: Boolean(restsUntil) || errors.some(({ isTemporary }) => isTemporary),
  };
}
