import { pino } from 'pino';
import type { Repository } from '../adapters/github/app.ts';
import type { Pairs } from '../adapters/github/checkpoints.ts';
import { statusOf } from '../adapters/github/errors.ts';
import { ownWritings } from '../adapters/github/own-writings.ts';
import { ensureMarker } from '../adapters/github/pull-requests.ts';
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
import type { Model } from '../core/model.ts';
import type { Action } from '../core/plan/facts.ts';
import { isOrder } from '../core/plan/orders.ts';
import { proposalStateIn } from '../core/proposals/markers.ts';
import type { Proposal } from '../core/proposals/proposal.ts';
import type { Saving } from '../core/proposals/saved.ts';
import type { Checkpoint } from '../core/sessions/checkpoints.ts';
import type { Copy } from '../core/sessions/read-checkpoint.ts';
import type { Session } from '../core/sessions/session.ts';
import { importRuns } from './jobs/ci-run.ts';
import { JOBS } from './jobs/jobs.ts';
import { recall } from './jobs/recall.ts';
import type { JobServices } from './services.ts';

const ATTEMPTS = 3;
const CANNOT_MUTE =
  'I keep mutes in my dashboard, and cannot write one here: issues are turned off, or the settings ask for a dry run. Use `harnessmith dismiss`, and commit its file.';
/** Evidence comes first, so that nothing is decided on a part of it. */
const STEPS: [JobName, label: string][] = [
  ['ci', 'Reading CI runs'],
  ['checkpoints', 'Reading checkpoints'],
  ['reviews', 'Reading reviews'],
  ['critique', 'Reading sessions'],
  ['request', 'Answering the comment'],
  ['judge', 'Looking for what recurs'],
  ['reconcile', 'Planning'],
];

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
  const writings = await ownWritings(repository);
  const { appDashboard, dashboards, pulls } = writings;
  if (appDashboard) return { appDashboard, actions: [], proposals: [], status: '' };
  for (const { number } of pulls.filter((it) => it.isOpen && !proposalStateIn(it.body)))
    warnings.push(
      `#${number} has no marker, so I leave it alone, and open no other until it ends.`,
    );

  const { store, close } = await openInMemory();
  try {
    const services = servicesFor(store, input);
    await saveRepository(store, { id, installationId: '0', owner: repo.owner, name: repo.repo });
    await updateRepository(store, id, { dashboard: dashboards[0]?.number ?? null });
    await recall(store, id, writings);
    for (const session of sessions)
      await saveSession(store, { repositoryId: id, uploader: 'run', session: toUpload(session) });
    for (const [checkpoint, copies] of input.cloned)
      await saveCheckpoint(store, id, checkpoint, copies);
    await importRuns(services, id);
    await oweJudgement(store, id);

    const actions: Action[] = [];
    // A question is answered from the round's result, and an order may change that result.
    if (request && !isOrder(request.command)) actions.push(...(await work(services, input)));
    const rowId =
      request && (await saveRequest(store, id, `comment ${request.commentId}`, request));
    if (rowId && request.command.name === 'mute' && (!repository.hasIssues || repository.isDryRun))
      await updateRequest(store, rowId, { reply: CANNOT_MUTE });
    actions.push(...(await work(services, input)));

    const proposals = await loadProposals(store, id);
    const { dashboard, status, savings } = (await loadRepository(store, id)) ?? {};
    for (const proposal of repository.isDryRun ? [] : proposals) {
      const known = pulls.find(({ number }) => number === proposal.number);
      await ensureMarker(repository, proposal, known?.body);
    }
    return { actions, proposals, dashboard: dashboard ?? undefined, status: status ?? '', savings };
  } finally {
    await close();
  }
}

/** Runs jobs until the rows owe none, as the queue and the sweep would. Returns what was planned. */
async function work(services: JobServices, { show, warnings }: RoundInput): Promise<Action[]> {
  const { store } = services;
  const planned = new Map<string, Action>();
  for (let step = 0; step < STEPS.length;) {
    const [name, label] = STEPS[step] as (typeof STEPS)[number];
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
