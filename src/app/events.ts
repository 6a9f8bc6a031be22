import { LRUCache } from 'lru-cache';
import type { Probot } from 'probot';
import { type InstalledRepository, isServed, serveOnly } from '../adapters/github/app.ts';
import { fromCheckRun, fromStatus, fromWorkflowRun } from '../adapters/github/ci-events.ts';
import { requestIn } from '../adapters/github/commands.ts';
import { saveCiRun } from '../adapters/store/ci-runs.ts';
import { reopenProposal } from '../adapters/store/proposals.ts';
import {
  loadRepository,
  repositoriesOfInstallation,
  saveRepository,
} from '../adapters/store/repositories.ts';
import { saveRequest } from '../adapters/store/requests.ts';
import { noteChangedPulls, unreadPulls } from '../adapters/store/reviews.ts';
import type { RepositoryId, UserRequest } from '../adapters/store/tables.ts';
import { BRANCH_PREFIX } from '../core/base/branch-prefix.ts';
import type { CiRun } from '../core/ci/run.ts';
import { DASHBOARD_TITLE } from '../core/report/dashboard.ts';
import { CHECKPOINT_BRANCH } from '../core/sessions/checkpoints.ts';
import { allowedOwners } from './allowed-owners.ts';
import { checkServer, logProblems } from './checks.ts';
import { welcome, welcomeTheRest } from './jobs/installation.ts';
import { askFor } from './jobs/polling.ts';
import type { Services } from './services.ts';

type Named = { id: number | bigint; full_name: string };
type Account = { id: number | bigint; login?: string };
type Installed = { installation?: { id: number | bigint; account?: Account | null } | null };
type Delivery = Installed & { repository: Named };

const REVIEW_EVENTS = [
  'pull_request_review',
  'pull_request_review_comment',
  'pull_request_review_thread',
] as const;

/** Events come late, twice and in any order, so a handler only stores and enqueues. */
export function handleEvents(probot: Probot, appId: number, services: Services): void {
  const { store, lookAgain, queues } = services;
  serveOnly(probot, allowedOwners(probot, services));
  // A burst of events names the same repository, and each round trip to the store delays an answer.
  const remembered = new LRUCache<string, true>({ max: 10_000, ttl: 10_000 });

  /** Undefined if the repository's owner is not served. Nothing of it may then be stored. */
  async function remember(delivery: Delivery): Promise<RepositoryId | undefined> {
    const repository = repositoryIn(delivery);
    const key = Object.values(repository).join();
    if (remembered.has(key)) return repository.id;
    if (!(await isServed(probot, repository))) return undefined;
    await saveRepository(store, repository);
    remembered.set(key, true);
    return repository.id;
  }

  const lookAt = async (delivery: Delivery): Promise<void> => {
    const id = await remember(delivery);
    if (id) await lookAgain(id);
  };
  const lookAtAll = async ({ installation }: Installed): Promise<void> => {
    for (const id of await repositoriesOfInstallation(store, String(installation?.id)))
      await lookAgain(id);
  };

  async function takeRun(run: CiRun | undefined, delivery: Delivery): Promise<void> {
    if (!run) return;
    const repositoryId = await remember(delivery);
    if (!repositoryId) return;
    const rowId = await saveCiRun(store, repositoryId, run);
    if (rowId) await queues.ci.add(rowId, { repositoryId });
  }

  async function takeRequest(key: string, request: UserRequest, delivery: Delivery): Promise<void> {
    const repositoryId = await remember(delivery);
    if (!repositoryId) return;
    const rowId = await saveRequest(store, repositoryId, key, request);
    if (rowId) await queues.request.add(rowId, { repositoryId });
  }

  async function takeInstallation(named: Named[], { installation }: Installed): Promise<void> {
    const repositories = named.map((repository) => repositoryIn({ repository, installation }));
    const owner = repositories[0]?.owner ?? installation?.account?.login ?? '';
    const account = { owner, installationId: String(installation?.id) };
    if (!(await isServed(probot, account))) return;
    for (const repository of repositories) await welcome(services, repository);
    // The payload need not name every repository.
    await welcomeTheRest(services, probot, account);
    // GitHub waits only ten seconds for the answer.
    void logProblems(services, checkServer(services, probot, repositories));
  }

  probot.on('workflow_run.completed', ({ payload }) =>
    takeRun(fromWorkflowRun(payload.workflow_run, payload.repository), payload),
  );
  probot.on('check_run.completed', ({ payload }) =>
    Number(payload.check_run.app?.id) === appId
      ? undefined
      : takeRun(fromCheckRun(payload.check_run, payload.repository), payload),
  );
  probot.on('status', ({ payload }) => takeRun(fromStatus(payload, payload.repository), payload));
  probot.on('installation.created', ({ payload }) =>
    takeInstallation(payload.repositories ?? [], payload),
  );
  probot.on('installation_repositories.added', ({ payload }) =>
    takeInstallation(payload.repositories_added, payload),
  );

  // After a deletion, the reconcile finds the App gone and starts the grace period.
  probot.on(['installation.unsuspend', 'installation.deleted'], ({ payload }) =>
    lookAtAll(payload),
  );
  probot.on('installation_repositories.removed', async ({ payload }) => {
    for (const { id } of payload.repositories_removed) await lookAgain(String(id));
  });
  probot.on(
    [
      'repository.renamed',
      'repository.transferred',
      'repository.edited',
      'repository.unarchived',
      'repository.deleted',
      'repository.publicized',
    ],
    ({ payload }) => lookAt(payload),
  );

  probot.on('push', async ({ payload }) => {
    const { ref, repository } = payload;
    const isDefault = ref === `refs/heads/${repository.default_branch}`;
    if (isDefault || ref.startsWith(`refs/heads/${BRANCH_PREFIX}`)) await lookAt(payload);
    const id = ref === `refs/heads/${CHECKPOINT_BRANCH}` && (await remember(payload));
    if (id) await askFor('checkpoints', services, id);
    // The `.github` repository holds the settings of the owner's other repositories.
    if (isDefault && repository.name === '.github') await lookAtAll(payload);
  });
  probot.on('issues.reopened', async ({ payload }) => {
    if (payload.issue.title === DASHBOARD_TITLE) await lookAt(payload);
  });
  probot.on(['pull_request.closed', 'pull_request.reopened'], async ({ payload }) => {
    const { head, number, merged_at } = payload.pull_request;
    if (!head.ref.startsWith(BRANCH_PREFIX)) return;
    if (merged_at) await reopenProposal(store, String(payload.repository.id), number);
    await lookAt(payload);
  });
  probot.on(['pull_request.opened', 'pull_request.synchronize'], async ({ payload }) => {
    const { number, head, base } = payload.pull_request;
    const request = { type: 'check', number, head: head.sha, base: base.ref } as const;
    await takeRequest(`check ${head.sha}`, request, payload);
  });
  // Only the number is taken from the event. The job reads what counts.
  probot.on([...REVIEW_EVENTS], async ({ payload }) => {
    const id = await remember(payload);
    if (!id) return;
    const changed = { number: payload.pull_request.number, updatedAt: new Date() };
    // A job that waits for the rate limit is not hurried, since anyone can cause these events.
    const dueAt = (await loadRepository(store, id))?.reviewsDueAt;
    const isPaused = Number(dueAt) > Date.now() && (await unreadPulls(store, id, 1)).length > 0;
    await noteChangedPulls(store, id, [changed]);
    if (!isPaused) await askFor('reviews', services, id);
  });
  probot.on('issue_comment.created', async ({ payload }) => {
    const request = requestIn(payload);
    if (request) await takeRequest(`comment ${request.commentId}`, request, payload);
  });
}

function repositoryIn({ repository, installation }: Delivery): InstalledRepository {
  const [owner = '', name = ''] = repository.full_name.split('/');
  return { id: String(repository.id), owner, name, installationId: String(installation?.id) };
}
