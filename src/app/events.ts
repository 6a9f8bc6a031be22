import { LRUCache } from 'lru-cache';
import type { GitHubApp, InstalledRepository } from '../adapters/github/app.ts';
import { fromCheckRun, fromStatus, fromWorkflowRun } from '../adapters/github/ci-events.ts';
import { requestIn } from '../adapters/github/issues.ts';
import { saveRepository, storedRepositories } from '../adapters/store/repositories.ts';
import type { UserRequest } from '../adapters/store/tables.ts';
import { BRANCH_PREFIX } from '../core/base/branch-prefix.ts';
import type { CiRun } from '../core/ci/run.ts';
import { DASHBOARD_TITLE } from '../core/report/dashboard.ts';
import { CHECKPOINT_BRANCH } from '../core/sessions/checkpoints.ts';
import { checkServer, logProblems } from './checks.ts';
import { welcome, welcomeRest } from './jobs/backfill.ts';
import { askFor } from './jobs/polling.ts';
import { type Scope, scopeOf, type Services } from './services.ts';

type Named = { id: number | bigint; full_name: string };
type Account = { id: number | bigint; login?: string };
type Installed = { installation?: { id: number | bigint; account?: Account | null } | null };
type Delivery = Installed & { repository: Named };

const MOVES = ['renamed', 'transferred', 'deleted'] as const;
const CHANGES = ['edited', 'unarchived', 'publicized'] as const;

/** Events come late, twice and in any order, so a handler only stores and enqueues. */
export function handleEvents(app: GitHubApp, services: Services): void {
  const [{ probot }, { store }] = [app, services];
  // A burst of events names the same repository, and each round trip to the store delays an answer.
  const remembered = new LRUCache<string, true>({ max: 10_000, ttl: 10_000 });

  /** Undefined if the repository's owner is not served. Nothing of it may then be stored. */
  async function remember(delivery: Delivery): Promise<Scope | undefined> {
    const repository = repositoryIn(delivery);
    const key = Object.values(repository).join();
    if (!remembered.has(key)) {
      if (!(await app.isServed(repository))) return undefined;
      await saveRepository(store, repository);
      remembered.set(key, true);
    }
    return scopeOf(services, repository.id);
  }

  const lookAt = async (it: Delivery): Promise<void> => (await remember(it))?.lookAgain();

  async function lookAtAll({ installation }: Installed): Promise<void> {
    const all = await storedRepositories(store, { installationId: String(installation?.id) });
    for (const { id } of all) await scopeOf(services, id).lookAgain();
  }

  /** Stores a CI run or a request, and queues its job, unless it was delivered before. */
  async function take(it: CiRun | UserRequest | undefined, delivery: Delivery): Promise<void> {
    const scope = it && (await remember(delivery));
    if (!scope) return;
    const rowId = await ('type' in it ? scope.db.requests.add(it) : scope.db.ciRuns.add(it));
    if (rowId) await scope.enqueue('type' in it ? 'request' : 'ci', rowId);
  }

  probot.on('workflow_run.completed', ({ payload }) =>
    take(fromWorkflowRun(payload.workflow_run, payload.repository), payload),
  );
  probot.on('check_run.completed', async ({ payload }) => {
    const isOwn = Number(payload.check_run.app?.id) === app.options.appId;
    if (!isOwn) await take(fromCheckRun(payload.check_run, payload.repository), payload);
  });
  probot.on('status', ({ payload }) => take(fromStatus(payload, payload.repository), payload));
  probot.on(['installation.created', 'installation_repositories.added'], async ({ payload }) => {
    const { installation } = payload as Installed;
    const named =
      'repositories_added' in payload ? payload.repositories_added : payload.repositories;
    const repositories = (named ?? []).map((it) => repositoryIn({ repository: it, installation }));
    const owner = repositories[0]?.owner ?? installation?.account?.login ?? '';
    const account = { owner, installationId: String(installation?.id) };
    if (!(await app.isServed(account))) return;
    for (const repository of repositories) await welcome(services, repository);
    // The payload need not name every repository.
    await welcomeRest(services, app, account);
    // GitHub waits only ten seconds for the answer.
    void logProblems(services, checkServer(services, app, repositories));
  });

  // After a deletion, the reconcile finds the App gone and starts the grace period.
  probot.on(['installation.unsuspend', 'installation.deleted'], (it) => lookAtAll(it.payload));
  probot.on('installation_repositories.removed', async ({ payload }) => {
    for (const { id } of payload.repositories_removed)
      await scopeOf(services, String(id)).lookAgain();
  });
  for (const change of [...MOVES, ...CHANGES])
    probot.on(`repository.${change}`, (it) => lookAt(it.payload));

  probot.on('push', async ({ payload }) => {
    const { ref, repository } = payload;
    const isDefault = ref === `refs/heads/${repository.default_branch}`;
    if (isDefault || ref.startsWith(`refs/heads/${BRANCH_PREFIX}`)) await lookAt(payload);
    const scope = ref === `refs/heads/${CHECKPOINT_BRANCH}` && (await remember(payload));
    if (scope) await askFor('checkpoints', scope);
    // The `.github` repository holds the settings of the owner's other repositories.
    if (isDefault && repository.name === '.github') await lookAtAll(payload);
  });
  probot.on('issues.reopened', async ({ payload }) => {
    if (payload.issue.title === DASHBOARD_TITLE) await lookAt(payload);
  });
  probot.on(['pull_request.closed', 'pull_request.reopened'], async ({ payload }) => {
    const { head, number, merged_at } = payload.pull_request;
    if (!head.ref.startsWith(BRANCH_PREFIX)) return;
    const scope = await remember(payload);
    // Closed proposals are not polled, so one whose pull request is merged later must be open again.
    if (merged_at) await scope?.db.proposals.update({ state: 'open' }, { number, state: 'closed' });
    await scope?.lookAgain();
  });
  probot.on(['pull_request.opened', 'pull_request.synchronize'], async ({ payload }) => {
    const { number, head, base } = payload.pull_request;
    await take({ type: 'check', number, head: head.sha, base: base.ref }, payload);
  });
  // Only the number is taken from the event. The job reads what counts.
  for (const kind of ['review', 'review_comment', 'review_thread'] as const)
    probot.on(`pull_request_${kind}`, async ({ payload }) => {
      const scope = await remember(payload);
      if (!scope) return;
      const { repository, reviews } = scope.db;
      // A job that waits for the rate limit is not hurried, since anyone can cause these events.
      const dueAt = (await repository.find())?.reviewsDueAt;
      const isPaused = Number(dueAt) > Date.now() && (await reviews.unread(1)).length > 0;
      await reviews.noteChanged([{ number: payload.pull_request.number, updatedAt: new Date() }]);
      if (!isPaused) await askFor('reviews', scope);
    });
  probot.on('issue_comment.created', ({ payload }) => take(requestIn(payload), payload));
}

function repositoryIn({ repository, installation }: Delivery): InstalledRepository {
  const [owner = '', name = ''] = repository.full_name.split('/');
  return { id: String(repository.id), owner, name, installationId: String(installation?.id) };
}
