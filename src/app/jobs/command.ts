import { hasWriteAccess, type Repository } from '../../adapters/github/app.ts';
import { rateLimitEnd, unlessMissing, whyRefused } from '../../adapters/github/errors.ts';
import { acknowledge, ensureComment } from '../../adapters/github/issues.ts';
import { takeSnapshot } from '../../adapters/github/snapshot.ts';
import { hasFailed } from '../../adapters/store/job-failures.ts';
import { hurryModel } from '../../adapters/store/ledgers.ts';
import { jobKey } from '../../adapters/store/owed.ts';
import {
  deleteRequest,
  finishRequest,
  type RequestRow,
  updateRequest,
} from '../../adapters/store/requests.ts';
import type { CommandRequest } from '../../adapters/store/tables.ts';
import { InputError } from '../../core/base/input-error.ts';
import { fixed, type Passed, toRepository } from '../../core/door.ts';
import { DEFAULT_SETTINGS } from '../../core/harness/settings.ts';
import { isOrder } from '../../core/plan/orders.ts';
import { isMute } from '../../core/proposals/comment-command.ts';
import { helpComment } from '../../core/report/comments.ts';
import { prose } from '../../core/report/quoting.ts';
import type { JobServices } from '../services.ts';
import { answerOf } from './replies.ts';

const ATTEMPTS = 3;
const PATIENCE_MS = 15 * 60 * 1000;
const FAILED = fixed('I could not finish that. My log says why. Please ask again later.');

const MAY_ASK_MODEL = ['retro', 'rate', 'corrections', 'replay'];
// Of a process's four workers for requests, these many may wait for the model.
const MOST_WAITING = 2;
let waiting = 0;

/** The job is to run again shortly, and has not failed. */
export class NotNow extends Error {}

type Row = RequestRow & { request: CommandRequest };

/** Acknowledges a comment's command and replies once. Ignores authors without write access. */
export async function answerCommand(
  services: JobServices,
  repository: Repository,
  row: Row,
): Promise<void> {
  const { store, log } = services;
  const { rowId, key, request } = row;
  if (!row.isAccepted) {
    if (!(await hasWriteAccess(repository, request.author))) return deleteRequest(store, rowId);
    // The comment may be gone, or its conversation locked.
    await whyRefused(unlessMissing(acknowledge(repository, request.commentId)));
    await updateRequest(store, rowId, { isAccepted: true });
  }
  const reply =
    row.reply ??
    (await replyInTurn(services, repository, row).catch(async (error: unknown) => {
      if (rateLimitEnd(error)) await updateRequest(store, rowId, { attempts: row.attempts });
      throw error;
    }));
  if (reply === undefined) return;
  await updateRequest(store, rowId, { reply });
  const refusal = await whyRefused(
    unlessMissing(ensureComment(repository, request.number, key, reply)),
  );
  if (refusal) log.warn({ repositoryId: repository.id }, `GitHub refused a reply: ${refusal}`);
  await finishRequest(store, rowId);
}

/** A repository has one question before the model at a time, so that it never takes every worker. */
async function replyInTurn(
  services: JobServices,
  repository: Repository,
  row: Row,
): Promise<Passed<'repository'> | undefined> {
  if (!services.modelFor(repository.id) || !MAY_ASK_MODEL.includes(row.request.command.name))
    return replyOrFailure(services, repository, row);
  if (waiting >= MOST_WAITING) throw new NotNow();
  let reply: Passed<'repository'> | undefined;
  waiting++;
  const hasRun = await services
    .exclusively(jobKey('judge', repository.id), async () => {
      reply = await replyOrFailure(services, repository, row);
    })
    .finally(() => waiting--);
  if (!hasRun) throw new NotNow();
  return reply;
}

/** Undefined for a command that the reconcile job must carry out. That job requeues this one. */
async function replyOrFailure(
  services: JobServices,
  repository: Repository,
  row: Row,
): Promise<Passed<'repository'> | undefined> {
  const { command } = row.request;
  // Help repeats only the comment that it answers, so it is not worth reading the settings for.
  if (command.name === 'help')
    return toRepository(helpComment(command.fault), {
      files: new Map(),
      settings: DEFAULT_SETTINGS,
    });
  // Count the attempt first, so that a command that crashes the process is given up too.
  if (row.attempts >= ATTEMPTS) return FAILED;
  await updateRequest(services.store, row.rowId, { attempts: row.attempts + 1 });

  const snapshot = await takeSnapshot(repository);
  if (!snapshot) return fixed('The repository is empty, so there is no harness to look at.');
  if (isOrder(command)) {
    const isOverdue = row.isAccepted && Date.now() - Number(row.createdAt) > PATIENCE_MS;
    for (const job of isOverdue ? (['judge', 'reconcile'] as const) : [])
      if (await hasFailed(services.store, jobKey(job, repository.id))) return FAILED;
    await updateRequest(services.store, row.rowId, { attempts: 0 });
    await hurryModel(services.store, repository.id);
    await services.lookAgain(repository.id);
    // A mute needs no judgement, so a slow model does not hold it up.
    if (isMute(command)) await services.queues.reconcile.add(repository.id);
    return undefined;
  }
  try {
    return await answerOf(services, snapshot, { ...row.request, command }, row.key);
  } catch (error) {
    if (error instanceof InputError) return toRepository(prose(error.message), snapshot.harness);
    throw error;
  }
}
