import { LRUCache } from 'lru-cache';
import type { Probot } from 'probot';
import { fromCheckRun, fromStatus, fromWorkflowRun } from '../adapters/github/ci-events.ts';
import { saveCiRun } from '../adapters/store/ci-runs.ts';
import { reopenProposal } from '../adapters/store/proposals.ts';
import {
  repositoriesOfInstallation,
  saveRepository,
  updateRepository,
} from '../adapters/store/repositories.ts';
import { saveRequest } from '../adapters/store/requests.ts';
import type { RepositoryId, UserRequest } from '../adapters/store/tables.ts';
import { BRANCH_PREFIX } from '../core/base/branch-prefix.ts';
import type { CiRun } from '../core/ci/run.ts';
import { commandIn } from '../core/proposals/comment-command.ts';
import { DASHBOARD_TITLE } from '../core/report/dashboard.ts';
import { redact } from '../core/sessions/redact.ts';
import type { Services } from './services.ts';

type Named = { id: number | bigint; full_name: string };
type Installed = { installation?: { id: number | bigint } | null };
type Delivery = Installed & { repository: Named };

/** Events come late, twice and in any order, so a handler only stores and enqueues. */
export function handleEvents(
  probot: Probot,
  appId: number,
  { store, lookAgain, queues }: Services,
): void {
  // A burst of events names the same repository, and each round trip to the store delays an answer.
  const remembered = new LRUCache<string, true>({ max: 10_000, ttl: 10_000 });

  async function remember({ repository, installation }: Delivery): Promise<RepositoryId> {
    const [owner = '', name = ''] = repository.full_name.split('/');
    const id = String(repository.id);
    const installationId = String(installation?.id);
    const key = [id, owner, name, installationId].join();
    if (remembered.has(key)) return id;
    await saveRepository(store, { id, owner, name, installationId });
    remembered.set(key, true);
    return id;
  }

  const lookAt = async (delivery: Delivery): Promise<void> => lookAgain(await remember(delivery));
  const lookAtAll = async ({ installation }: Installed): Promise<void> => {
    for (const id of await repositoriesOfInstallation(store, String(installation?.id)))
      await lookAgain(id);
  };

  async function takeRun(run: CiRun | undefined, delivery: Delivery): Promise<void> {
    if (!run) return;
    const repositoryId = await remember(delivery);
    const rowId = await saveCiRun(store, repositoryId, run);
    if (rowId) await queues.ci.add(rowId, { repositoryId });
  }

  async function takeRequest(key: string, request: UserRequest, delivery: Delivery): Promise<void> {
    const repositoryId = await remember(delivery);
    const rowId = await saveRequest(store, repositoryId, key, request);
    if (rowId) await queues.request.add(rowId, { repositoryId });
  }

  async function welcome(repositories: Named[], { installation }: Installed): Promise<void> {
    for (const repository of repositories) {
      const id = await remember({ repository, installation });
      await updateRepository(store, id, { isBackfillOwed: true });
      await queues.backfill.add(id);
      await lookAgain(id);
    }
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
  probot.on('installation.created', ({ payload }) => welcome(payload.repositories ?? [], payload));
  probot.on('installation_repositories.added', ({ payload }) =>
    welcome(payload.repositories_added, payload),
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
  probot.on('issue_comment.created', async ({ payload }) => {
    const { comment, issue } = payload;
    const { id, user, body } = comment;
    if (user?.type !== 'User') return;
    const command = commandIn(redact(body.replaceAll('\0', '').toWellFormed()));
    const place = {
      number: issue.number,
      isPullRequest: Boolean(issue.pull_request),
      commentId: Number(id),
    };
    const author = { id: String(user.id), login: user.login };
    if (command)
      await takeRequest(`comment ${id}`, { type: 'command', ...place, author, command }, payload);
  });
}
