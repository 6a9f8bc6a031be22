import { isDeepStrictEqual } from 'node:util';
import { pino } from 'pino';
import type { Repository } from '../adapters/github/app.ts';
import type { Pairs } from '../adapters/github/checkpoints.ts';
import { statusOf, unlessMissing, whyRefused, withinReserve } from '../adapters/github/errors.ts';
import { ensureComment, labelDashboard } from '../adapters/github/issues.ts';
import { ownWritings, type Writings } from '../adapters/github/own-writings.ts';
import { ensureMarker } from '../adapters/github/pull-requests.ts';
import { takeSnapshot } from '../adapters/github/snapshot.ts';
import { saveCheckpoint } from '../adapters/store/checkpoints.ts';
import { dropPostponedCiRuns, postponeCiRun } from '../adapters/store/ci-runs.ts';
import { openInMemory } from '../adapters/store/database.ts';
import { withStoredAnswers } from '../adapters/store/model-answers.ts';
import { JOB_NAMES, type JobName, owedJobs } from '../adapters/store/owed.ts';
import { loadProposals } from '../adapters/store/proposals.ts';
import {
  loadRepository,
  oweJudgement,
  saveRepository,
  updateRepository,
} from '../adapters/store/repositories.ts';
import { saveRequest, updateRequest } from '../adapters/store/requests.ts';
import { saveSession } from '../adapters/store/sessions.ts';
import type { CommandRequest, Store } from '../adapters/store/tables.ts';
import { toUpload } from '../adapters/upload-reader.ts';
import { Cancelled, InputError } from '../core/base/input-error.ts';
import { DAY_MS } from '../core/base/time.ts';
import { fixed } from '../core/door.ts';
import type { Model } from '../core/model.ts';
import type { Action, Memory } from '../core/plan/facts.ts';
import { isOrder } from '../core/plan/orders.ts';
import { isMute } from '../core/proposals/comment-command.ts';
import { proposalStateIn } from '../core/proposals/markers.ts';
import { mergedState } from '../core/proposals/memory.ts';
import type { Proposal } from '../core/proposals/proposal.ts';
import type { Saving } from '../core/effect/savings.ts';
import type { Checkpoint } from '../core/sessions/checkpoints.ts';
import type { Copy } from '../core/sessions/read-checkpoint.ts';
import type { Session } from '../core/sessions/session.ts';
import { evidenceHash, isJob, isUnchanged, needsEvidence, waitingCommands } from './agenda.ts';
import { importRuns } from './jobs/ci-run.ts';
import { JOBS } from './jobs/jobs.ts';
import { recall } from './jobs/recall.ts';
import type { JobServices } from './services.ts';

const ATTEMPTS = 3;
const CANNOT_MUTE =
  'I keep that in my dashboard, and cannot write one here: issues are turned off, or the settings ask for a dry run. Use `harnessmith dismiss` or `harnessmith done`, and commit its file.';
const PUT_OFF =
  'That takes more of the CI logs, reviews and checkpoints than I read for one comment, so the next daily round answers it. To have that now, run the workflow by hand.';
/** An Actions job's token has 1,000 requests an hour. A comment reads evidence only until it has used these. */
const REQUESTS = { forQuestion: 42, forOrder: 28, costly: 50, ample: 500 };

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

export type RoundInput = {
  repository: Repository;
  sessions: Session[];
  /** The checkpoints that the clone gave, which are not fetched again. */
  cloned: Map<Checkpoint, Copy[]>;
  checkpointPairs: Pairs;
  model?: Model;
  modelName?: string;
  /** A comment's command, whose author has write access. */
  request?: CommandRequest;
  show: (step: string) => void;
  warnings: string[];
};

export type RoundResult = {
  /** The App's dashboard, if the App is at work here. Nothing was done then. */
  appDashboard?: number;
  actions: Action[];
  proposals: Proposal[];
  dashboard?: number;
  status: string;
  savings?: Saving[] | null;
};

/** One round of the App's own jobs, in this process, on a store in memory that GitHub fills. */
export async function runRound(input: RoundInput): Promise<RoundResult> {
  const { repository, sessions, request, show, warnings } = input;
  const { id, repo } = repository;
  show('Reading earlier pull requests');

  let writings = await ownWritings(repository);
  const { appDashboard } = writings;
  if (appDashboard) return { appDashboard, actions: [], proposals: [], status: '' };
  for (const { number } of writings.pulls.filter((it) => it.isOpen && !proposalStateIn(it.body)))
    warnings.push(
      `#${number} has no marker, so I leave it alone, and open no other until it ends.`,
    );

  const waiting = repository.isDryRun
    ? [request ?? []].flat()
    : await waitingCommands(repository, writings, request);
  const memory = await memoryFor(input, writings, waiting);
  const orders = waiting.filter(({ command }) => isOrder(command));
  const plans = !request || orders.length > 0 || waiting.some((it) => it.command.name === 'status');

  const { store, close } = await openInMemory();
  try {
    const services = { ...servicesFor(store, input), memory };
    // A brief round pays for no survey, and asks the model only for the wording that an order needs.
    const judging =
      memory.isBrief && orders.every(({ command }) => 'id' in command)
        ? { ...services, modelFor: () => undefined }
        : services;
    async function ask(it: CommandRequest): Promise<void> {
      const rowId = await saveRequest(store, id, `comment ${it.commentId}`, it);
      if (rowId && isMute(it.command) && (!repository.hasIssues || repository.isDryRun))
        await updateRequest(store, rowId, { reply: fixed(CANNOT_MUTE) });
    }
    await saveRepository(store, { id, installationId: '0', owner: repo.owner, name: repo.repo });
    await recall(store, id, writings);
    for (const session of sessions)
      await saveSession(store, { repositoryId: id, uploader: 'run', session: toUpload(session) });
    for (const [checkpoint, copies] of input.cloned)
      await saveCheckpoint(store, id, checkpoint, copies);
    // Evidence comes first, so that nothing is decided on a part of it.
    if (!memory.isBrief || waiting.some(needsEvidence)) await read(services, input, plans);
    await oweJudgement(store, id);
    for (const order of orders) await ask(order);

    // Reading and judging can take an hour, in which others may have decided something.
    const earlier = writings;
    if (!memory.isBrief) {
      await work(JUDGING, services, input);
      writings = await ownWritings(repository);
    }
    if (!isDeepStrictEqual(writings, earlier)) {
      memory.state = mergedState(memory.state, writings.state);
      await recall(store, id, { ...writings, state: memory.state }, earlier);
      await oweJudgement(store, id);
    }
    await updateRepository(store, id, { dashboard: writings.dashboards[0]?.number ?? null });
    const actions = plans ? await work(ACTING, judging, input) : [];

    // A question is answered from the round's result, which an order may have changed.
    for (const it of waiting.filter(({ command }) => !isOrder(command))) {
      if (!repository.meter?.isSpent || !needsEvidence(it)) await ask(it);
      else
        await leniently(
          ensureComment(repository, it.number, `later comment ${it.commentId}`, fixed(PUT_OFF)),
        );
    }
    actions.push(...(await work(memory.isBrief ? ANSWERING : ACTING, services, input)));

    const proposals = await loadProposals(store, id);
    const { dashboard, status, savings } = (await loadRepository(store, id)) ?? {};
    for (const proposal of repository.isDryRun ? [] : proposals) {
      const known = writings.pulls.find(({ number }) => number === proposal.number);
      await ensureMarker(repository, proposal, known?.body);
    }
    if (dashboard && !writings.dashboards[0]?.isLabelled && !repository.isDryRun)
      await leniently(labelDashboard(repository, dashboard));
    return { actions, proposals, dashboard: dashboard ?? undefined, status: status ?? '', savings };
  } finally {
    await close();
  }
}

/** A comment's round is brief, and so is the Action's on a day with nothing new. */
async function memoryFor(
  { repository, sessions, cloned, request, model, modelName, checkpointPairs }: RoundInput,
  writings: Writings,
  waiting: CommandRequest[],
): Promise<Memory> {
  const isDaily =
    isJob(repository) && !request && !repository.isDryRun && sessions.length + cloned.size === 0;
  const evidence = isDaily ? await evidenceHash(repository, checkpointPairs, modelName) : undefined;
  const isIdle = evidence && isUnchanged(evidence, writings) && !waiting.some(needsEvidence);
  const isBrief = Boolean(request ?? isIdle);
  return { state: writings.state, hasModel: Boolean(model), evidence, isBrief };
}

/** Reads what GitHub holds. A brief round stops when its share of the requests is spent. */
async function read(
  services: JobServices & { memory: Memory },
  input: RoundInput,
  plans: boolean,
): Promise<void> {
  const { memory } = services;
  const { repository, warnings } = input;
  const { id, meter = { used: 0, limit: Infinity } } = repository;
  const start = warnings.length;
  if (memory.isBrief) {
    // The files are needed in any case, so they come out of the share first.
    await takeSnapshot(repository);
    meter.limit = plans ? REQUESTS.forOrder : REQUESTS.forQuestion;
  }
  const pause = await withinReserve(
    importRuns(services, id).then(() => work(READING, services, input)),
  );
  meter.limit = Infinity;
  if (meter.isSpent) warnings.length = start;
  // A round that had most of the hour's requests has read all that another could.
  const isCut = pause instanceof Date || warnings.slice(start).some((it) => it.includes('unread'));
  memory.hasGaps = isCut && meter.used < REQUESTS.ample;
  memory.wasCostly = Boolean(memory.evidence) && (meter.used > REQUESTS.costly || memory.hasModel);
}

/** The issue may be gone, or locked. */
function leniently(write: Promise<unknown>): Promise<unknown> {
  return whyRefused(unlessMissing(write));
}

/** Runs jobs until the rows owe none, as the queue and the sweep would. Returns what was planned. */
async function work(
  steps: Steps,
  services: JobServices,
  { show, warnings }: RoundInput,
): Promise<Action[]> {
  const { store } = services;
  const planned = new Map<string, Action>();
  for (let step = 0; step < steps.length;) {
    const [name, label] = steps[step] as Steps[number];
    const jobs = await owedJobs(store, name);
    for (const [index, { id }] of jobs.entries()) {
      show(`${label}: ${index + 1} of ${jobs.length}`);
      const actions = await attempt(() => JOBS[name](services, id)).catch((error: unknown) => {
        // A job's log appears some minutes after the job has ended.
        if (name !== 'ci' || statusOf(error) !== 404) throw error;
        return postponeCiRun(store, id, new Date(Date.now() + DAY_MS));
      });
      for (const it of actions ?? []) planned.set(`${it.type} ${it.proposal.branch}`, it);
    }
    // The App would wait for these. The newest runs are read first.
    if ((await dropPostponedCiRuns(store)) > 0)
      warnings.push(
        "Some CI logs are unread: they are not there yet, or GitHub's rate limit is nearly spent.",
      );
    // A job may leave work for an earlier step. A request stays owed until the reconcile after it.
    step = jobs.length > 0 && name !== 'request' && name !== 'judge' ? 0 : step + 1;
  }
  return [...planned.values()];
}

/** A job can run twice, and picks up where it stopped. */
async function attempt(
  job: () => Promise<Action[] | void>,
  left = ATTEMPTS,
): Promise<Action[] | void> {
  try {
    return await job();
  } catch (error) {
    const isFinal = error instanceof InputError || error instanceof Cancelled;
    if (isFinal || left === 1 || [401, 403, 429].includes(statusOf(error) ?? 0)) throw error;
    return attempt(job, left - 1);
  }
}

function servicesFor(store: Store, input: RoundInput): JobServices {
  const { repository, model, modelName, warnings, checkpointPairs } = input;
  // `work` finds each job by its row, so nothing is queued and nothing runs at the same time.
  const queues = Object.fromEntries(JOB_NAMES.map((name) => [name, { add: async () => {} }]));
  const write = (line: string): unknown => warnings.push((JSON.parse(line) as { msg: string }).msg);
  return {
    store,
    isStateless: true,
    log: pino({ level: 'warn' }, { write }),
    queues: queues as unknown as JobServices['queues'],
    exclusively: (_name, job) => job().then(() => true),
    lookAgain: (id) => oweJudgement(store, id).then(() => {}),
    remoteFor: async () => repository,
    repositoryFor: async () => repository,
    modelName,
    modelFor: (id) => model && withStoredAnswers(model, 'run', store, id),

    // A model that fails is not asked again in this round.
    modelRetryMs: DAY_MS,
    pollMs: DAY_MS,
    retentionDays: Infinity,
    checkpointPairs,
  };
}
