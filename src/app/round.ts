import { isDeepStrictEqual } from 'node:util';
import { partition, retry } from 'es-toolkit';
import { pino } from 'pino';
import { statusOf, withinReserve } from '../adapters/github/errors.ts';
import { ensureComment, labelDashboard } from '../adapters/github/issues.ts';
import { ownWritings, type Writings } from '../adapters/github/own-writings.ts';
import { ensureMarker } from '../adapters/github/pull-requests.ts';
import type { Repository } from '../adapters/github/remote.ts';
import { takeSnapshot } from '../adapters/github/snapshot.ts';
import { openInMemory } from '../adapters/store/database.ts';
import { type JobName, owedJobs } from '../adapters/store/owed.ts';
import { RepositoryStore, saveRepository } from '../adapters/store/repositories.ts';
import type { CommandRequest } from '../adapters/store/tables.ts';
import { toUpload } from '../adapters/upload-reader.ts';
import { Cancelled, InputError } from '../core/base/input-error.ts';
import { DAY_MS } from '../core/base/time.ts';
import { fixed } from '../core/door.ts';
import type { Saving } from '../core/effect/savings.ts';
import type { Model } from '../core/model.ts';
import { isMute, isOrder } from '../core/proposals/comment-command.ts';
import { mergedState, proposalStateIn } from '../core/proposals/markers.ts';
import type { Memory } from '../core/proposals/facts.ts';
import type { Action, Proposal } from '../core/proposals/proposal.ts';
import type { Checkpoint } from '../core/sessions/checkpoints.ts';
import type { Copy } from '../core/sessions/read-checkpoint.ts';
import type { Session } from '../core/sessions/session.ts';
import { evidenceHash, isJob, isUnchanged, needsEvidence, waitingCommands } from './agenda.ts';
import { recall } from './jobs/backfill.ts';
import { importRuns } from './jobs/intake.ts';
import { JOBS } from './jobs/jobs.ts';
import { leniently } from './jobs/request.ts';
import type { Scope } from './services.ts';

const RETRIES = 2;
const UNREAD_LOGS =
  "Some CI logs are unread: they are not there yet, or GitHub's rate limit is nearly spent.";
const CANNOT_MUTE =
  'I keep that in my dashboard, and cannot write one here: issues are turned off, or the settings ask for a dry run. Use `harnessmith dismiss` or `harnessmith done`, and commit its file.';
const PUT_OFF =
  'That takes more of the CI logs, reviews and checkpoints than I read for one comment, so the next daily round answers it. To have that now, run the workflow by hand.';
/** An Actions job's token has 1,000 requests an hour. A comment reads evidence only until it has used these. */
const REQUESTS = { forQuestion: 42, forOrder: 28, costly: 50, ample: 500 };

type Waiting = CommandRequest[];
type Steps = [JobName, label: string][];
const READING: Steps = [
  ['ci', 'Reading CI runs'],
  ['checkpoints', 'Reading checkpoints'],
  ['reviews', 'Reading reviews'],
];
const ANSWERING: Steps = [
  ['critique', 'Reading sessions'],
  ['request', 'Answering the comment'],
];
const JUDGING: Steps = [...ANSWERING, ['judge', 'Looking for what recurs']];
const ACTING: Steps = [...JUDGING, ['reconcile', 'Planning']];

export type RoundInput = Pick<Scope, 'checkpointPairs' | 'modelName'> & {
  repository: Repository;
  sessions: Session[];
  /** The checkpoints that the clone gave, which are not fetched again. */
  cloned: Map<Checkpoint, Copy[]>;
  model?: Model;
  /** A comment's command, whose author has write access. */
  request?: CommandRequest;
  show: (step: string) => void;
  warnings: string[];
};

type Round = Scope & Omit<RoundInput, 'model'> & { memory: Memory };

export type RoundResult = {
  actions: Action[];
  proposals: Proposal[];
  dashboard?: number;
  status: string;
  savings?: Saving[] | null;
};

/** One round of the App's own jobs, in this process, on a store in memory that GitHub fills. Or why there is none. */
export async function runRound(input: RoundInput): Promise<RoundResult | string> {
  const { repository, request, show, warnings } = input;
  const { id, repo, isDryRun } = repository;
  show('Reading earlier pull requests');
  const writings = await ownWritings(repository);
  if (writings.appDashboard)
    return `The App looks after this repository. If it no longer does, close its dashboard, #${writings.appDashboard}.`;
  for (const { number } of writings.pulls.filter((it) => it.isOpen && !proposalStateIn(it.body)))
    warnings.push(
      `#${number} has no marker, so I leave it alone, and open no other until it ends.`,
    );
  const own = request ? [request] : [];
  const waiting = isDryRun ? own : await waitingCommands(repository, writings, request);
  const memory = await memoryFor(input, writings, waiting);

  const { store, close } = await openInMemory();
  try {
    const round = roundOn(new RepositoryStore(store, id), input, memory);
    await saveRepository(store, { id, installationId: '0', owner: repo.owner, name: repo.repo });
    await recall(round, writings);
    for (const session of input.sessions) await round.db.sessions.save(toUpload(session), 'run');
    for (const [checkpoint, copies] of input.cloned)
      await round.db.checkpoints.save(checkpoint, copies);
    return await play(round, writings, waiting);
  } finally {
    await close();
  }
}

/** Reads the evidence, carries out the orders and the plan, and then answers the questions. */
async function play(round: Round, earlier: Writings, waiting: Waiting): Promise<RoundResult> {
  const { db, repository, memory, request } = round;
  const [orders, questions] = partition(waiting, ({ command }) => isOrder(command));
  const asksStatus = waiting.some((it) => it.command.name === 'status');
  const plans = !request || orders.length > 0 || asksStatus;
  // Evidence comes first, so that nothing is decided on a part of it.
  if (!memory.isBrief || waiting.some(needsEvidence)) await read(round, plans);
  await round.lookAgain();
  for (const order of orders) {
    const rowId = await db.requests.add(order);
    if (rowId && isMute(order.command) && (!repository.hasIssues || repository.isDryRun))
      await db.requests.update({ reply: fixed(CANNOT_MUTE) }, { rowId });
  }

  // Reading and judging can take an hour, in which others may have decided something.
  if (!memory.isBrief) await work(JUDGING, round);
  const writings = memory.isBrief ? earlier : await ownWritings(repository);
  if (!isDeepStrictEqual(writings, earlier)) {
    memory.state = mergedState(memory.state, writings.state);
    await recall(round, { ...writings, state: memory.state }, earlier);
    await round.lookAgain();
  }
  await db.repository.update({ dashboard: writings.dashboards[0]?.number ?? null });
  // A brief round pays for no survey, and asks the model only for the wording that an order needs.
  const needsModel = !memory.isBrief || orders.some(({ command }) => !('id' in command));
  const acting = needsModel ? round : { ...round, model: () => undefined };
  const actions = plans ? await work(ACTING, acting) : [];

  // A question is answered from the round's result, which an order may have changed.
  for (const it of questions) {
    const key = `later comment ${it.commentId}`;
    if (!repository.meter?.isSpent || !needsEvidence(it)) await db.requests.add(it);
    else await leniently(ensureComment(repository, it.number, key, fixed(PUT_OFF)));
  }
  actions.push(...(await work(memory.isBrief ? ANSWERING : ACTING, round)));

  const proposals = await db.proposals.all();
  const { dashboard, status, savings } = (await db.repository.find()) ?? {};
  for (const proposal of repository.isDryRun ? [] : proposals) {
    const known = writings.pulls.find(({ number }) => number === proposal.number);
    await ensureMarker(repository, proposal, known?.body);
  }
  if (dashboard && !writings.dashboards[0]?.isLabelled && !repository.isDryRun)
    await leniently(labelDashboard(repository, dashboard));
  return { actions, proposals, dashboard: dashboard ?? undefined, status: status ?? '', savings };
}

/** A comment's round is brief, and so is the Action's on a day with nothing new. */
async function memoryFor(input: RoundInput, writings: Writings, waiting: Waiting): Promise<Memory> {
  const { repository, sessions, cloned, request, model } = input;
  const hasNoSessions = sessions.length + cloned.size === 0;
  const isDaily = isJob(repository) && !request && !repository.isDryRun && hasNoSessions;
  const evidence = isDaily ? await evidenceHash(repository, input) : undefined;
  const isIdle = evidence && isUnchanged(evidence, writings) && !waiting.some(needsEvidence);
  const isBrief = Boolean(request ?? isIdle);
  return { state: writings.state, hasModel: Boolean(model), evidence, isBrief };
}

/** Reads what GitHub holds. A brief round stops when its share of the requests is spent. */
async function read(round: Round, plans: boolean): Promise<void> {
  const { memory, repository, warnings } = round;
  const { meter = { used: 0, limit: Infinity } } = repository;
  const start = warnings.length;
  if (memory.isBrief) {
    // The files are needed in any case, so they come out of the share first.
    await takeSnapshot(repository);
    meter.limit = plans ? REQUESTS.forOrder : REQUESTS.forQuestion;
  }
  const pause = await withinReserve(importRuns(round).then(() => work(READING, round)));
  meter.limit = Infinity;
  if (meter.isSpent) warnings.length = start;
  // A round that had most of the hour's requests has read all that another could.
  const isCut = pause instanceof Date || warnings.slice(start).some((it) => it.includes('unread'));
  memory.hasGaps = isCut && meter.used < REQUESTS.ample;
  memory.wasCostly = Boolean(memory.evidence) && (meter.used > REQUESTS.costly || memory.hasModel);
}

/** Runs jobs until the rows owe none, as the queue and the sweep would. Returns what was planned. */
async function work(steps: Steps, round: Round): Promise<Action[]> {
  const { db, show, warnings } = round;
  const planned = new Map<string, Action>();
  for (let step = 0; step < steps.length;) {
    const [name, label] = steps[step] as Steps[number];
    const jobs = await owedJobs(db.store, name);
    for (const [index, { id }] of jobs.entries()) {
      show(`${label}: ${index + 1} of ${jobs.length}`);
      // A job can run twice, and picks up where it stopped.
      const attempts = retry(() => JOBS[name](round, id), {
        retries: RETRIES,
        shouldRetry: mayPass,
      });
      const actions = await attempts.catch((error: unknown) => {
        // A job's log appears some minutes after the job has ended.
        if (name !== 'ci' || statusOf(error) !== 404) throw error;
        return db.ciRuns.postpone(id, new Date(Date.now() + DAY_MS));
      });
      for (const it of actions ?? []) planned.set(`${it.type} ${it.proposal.branch}`, it);
    }
    // The App would wait for these. The newest runs are read first.
    if ((await db.ciRuns.dropPostponed()) > 0) warnings.push(UNREAD_LOGS);
    // A job may leave work for an earlier step. A request stays owed until the reconcile after it.
    step = jobs.length > 0 && name !== 'request' && name !== 'judge' ? 0 : step + 1;
  }
  return [...planned.values()];
}

function mayPass(error: unknown): boolean {
  const isFinal = error instanceof InputError || error instanceof Cancelled;
  return !isFinal && ![401, 403, 429].includes(statusOf(error) ?? 0);
}

function roundOn(db: RepositoryStore, input: RoundInput, memory: Memory): Round {
  const { repository, model, warnings } = input;
  const write = (line: string): unknown => warnings.push((JSON.parse(line) as { msg: string }).msg);
  return {
    ...input,
    db,
    memory,
    isStateless: true,
    log: pino({ level: 'warn' }, { write }),
    // `work` finds each job by its row, so nothing is queued and nothing runs at the same time.
    enqueue: async () => {},
    exclusively: (_name, job) => job().then(() => true),
    lookAgain: () => db.repository.oweJudgement().then(() => {}),
    remote: async () => repository,
    open: async () => repository,
    model: () => model && db.modelAnswers.keeping(model, 'run'),
    // A model that fails is not asked again in this round.
    sweepMs: DAY_MS,
    retentionDays: Infinity,
  };
}
