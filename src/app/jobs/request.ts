import { rateLimitEnd, unlessMissing, whyRefused } from '../../adapters/github/errors.ts';
import { acknowledge, ensureComment } from '../../adapters/github/issues.ts';
import { ensureCheckRun, patchesOf } from '../../adapters/github/pull-requests.ts';
import { compare, hasWriteAccess, type Repository } from '../../adapters/github/remote.ts';
import { snapshotAt, takeSnapshot } from '../../adapters/github/snapshot.ts';
import { jobKey } from '../../adapters/store/owed.ts';
import type { CheckRequest, CommandRequest, Row } from '../../adapters/store/tables.ts';
import { InputError } from '../../core/base/input-error.ts';
import { fixed, type Passed, toRepository } from '../../core/door.ts';
import { checkHarness } from '../../core/harness/check.ts';
import { isPartOf } from '../../core/harness/harness.ts';
import { agentsIn } from '../../core/harness/loading.ts';
import { costsInWords, costsOf } from '../../core/harness/sections.ts';
import { DEFAULT_SETTINGS } from '../../core/harness/settings.ts';
import { isMute, isOrder } from '../../core/proposals/comment-command.ts';
import { checkRunOf } from '../../core/report/check-run.ts';
import { helpComment } from '../../core/report/comments.ts';
import { prose } from '../../core/report/quoting.ts';
import type { Scope } from '../services.ts';
import { answerOf } from './replies.ts';

// An instruction file can import any other Markdown file.
const MAY_BE_HARNESS = /\.mdc?$|^\./;

const ATTEMPTS = 3;
const PATIENCE_MS = 15 * 60 * 1000;
const FAILED = fixed('I could not finish that. My log says why. Please ask again later.');

const MAY_ASK_MODEL = ['retro', 'rate', 'corrections', 'replay'];
// Of a process's four workers for requests, these many may wait for the model.
const MOST_WAITING = 2;
let waiting = 0;

/** The job is to run again shortly, and has not failed. */
export class NotNow extends Error {}

type Command = Row<'requests'> & { request: CommandRequest };
/** Undefined for a command that the reconcile job must carry out. That job requeues this one. */
type Reply = Passed<'repository'> | undefined;

export async function answerRequest(scope: Scope, rowId: string): Promise<void> {
  const row = await scope.db.requests.find({ rowId, isDone: false });
  if (!row) return;
  const [repository, { request }] = [await scope.open(), row];
  if (repository && request.type === 'command') return obey(scope, repository, { ...row, request });
  if (repository && request.type === 'check') await check(scope, repository, request);
  await scope.db.requests.finish(rowId);
}

/** `harnessmith check`, on a pull request that touches the harness. */
async function check(scope: Scope, repository: Repository, pull: CheckRequest): Promise<void> {
  const patches = await patchesOf(repository, pull.number);
  const paths = [...patches.keys()].filter((it) => MAY_BE_HARNESS.test(it));
  if (paths.length === 0) return;
  const compared = await compare(repository, pull.base, pull.head);
  if (!compared) return;
  const { harness: before } = await snapshotAt(repository, compared.merge_base_commit.sha);
  const { harness: after } = await snapshotAt(repository, pull.head);
  const touchesHarness = paths.some((path) => isPartOf(before, path) || isPartOf(after, path));
  if (before.settings.dryRun || !touchesHarness) return;

  const { problems } = checkHarness(after, before.files);
  const run = checkRunOf(problems, costsInWords(costsOf(agentsIn([], after), after)), before);
  const refusal = await whyRefused(ensureCheckRun(repository, pull.head, run));
  if (refusal) scope.log.warn(`GitHub refused the check run: ${refusal}`);
}

/** Acknowledges a comment's command and replies once. Ignores authors without write access. */
async function obey(scope: Scope, repository: Repository, row: Command): Promise<void> {
  const { requests } = scope.db;
  const { rowId, key, request, attempts } = row;
  if (!row.isAccepted) {
    const mayCommand = await hasWriteAccess(repository, request.author);
    if (!mayCommand) return requests.delete({ rowId }).then(() => {});
    await leniently(acknowledge(repository, request.commentId));
    await requests.update({ isAccepted: true }, { rowId });
  }
  const reply =
    row.reply ??
    (await replyInTurn(scope, repository, row).catch(async (error: unknown) => {
      if (rateLimitEnd(error)) await requests.update({ attempts }, { rowId });
      throw error;
    }));
  if (reply === undefined) return;
  await requests.update({ reply }, { rowId });
  const refusal = await leniently(ensureComment(repository, request.number, key, reply));
  if (refusal) scope.log.warn(`GitHub refused a reply: ${refusal}`);
  await requests.finish(rowId);
}

/** The comment or its issue may be gone, or locked. Returns why GitHub refused. */
export function leniently(write: Promise<unknown>): Promise<string | undefined> {
  return whyRefused(unlessMissing(write));
}

/** A repository has one question before the model at a time, so that it never takes every worker. */
async function replyInTurn(scope: Scope, repository: Repository, row: Command): Promise<Reply> {
  if (!scope.model() || !MAY_ASK_MODEL.includes(row.request.command.name))
    return replyTo(scope, repository, row);
  if (waiting >= MOST_WAITING) throw new NotNow();
  let reply: Reply;
  const ask = async (): Promise<Reply> => (reply = await replyTo(scope, repository, row));
  const lock = jobKey('judge', scope.db.id);
  waiting++;
  if (!(await scope.exclusively(lock, ask).finally(() => waiting--))) throw new NotNow();
  return reply;
}

async function replyTo(scope: Scope, repository: Repository, row: Command): Promise<Reply> {
  const { db } = scope;
  const { rowId, attempts, request } = row;
  const { command } = request;
  // Help repeats only the comment that it answers, so it is not worth reading the settings for.
  const blank = { files: new Map(), settings: DEFAULT_SETTINGS };
  if (command.name === 'help') return toRepository(helpComment(command.fault), blank);
  // Count the attempt first, so that a command that crashes the process is given up too.
  if (attempts >= ATTEMPTS) return FAILED;
  await db.requests.update({ attempts: attempts + 1 }, { rowId });

  const snapshot = await takeSnapshot(repository);
  if (!snapshot) return fixed('The repository is empty, so there is no harness to look at.');
  if (!isOrder(command)) {
    const answer = answerOf({ ...scope, snapshot }, { ...request, command }, row.key);
    return toRepository(await answer.catch(asReply), snapshot.harness);
  }
  const isOverdue = row.isAccepted && Date.now() - Number(row.createdAt) > PATIENCE_MS;
  if (isOverdue && ((await db.hasFailed('judge')) || (await db.hasFailed('reconcile'))))
    return FAILED;
  await db.requests.update({ attempts: 0 }, { rowId });
  // A model that has failed is tried at once, without waiting for its time.
  await db.repository.update({ modelRetryAt: null });
  await scope.lookAgain();
  // A mute needs no judgement, so a slow model does not hold it up.
  if (isMute(command)) await scope.enqueue('reconcile');
  return undefined;
}

function asReply(error: unknown): string {
  if (error instanceof InputError) return prose(error.message);
  throw error;
}
