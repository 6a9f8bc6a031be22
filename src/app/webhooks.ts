import type { Probot } from 'probot';
import { fromCheckRun, fromStatus, fromWorkflowRun } from '../adapters/github/ci-events.ts';
import { saveCiRun } from '../adapters/store/ci-runs.ts';
import { oweReconcile, saveRepository, setBackfillOwed } from '../adapters/store/repositories.ts';
import type { RepositoryId } from '../adapters/store/tables.ts';
import type { CiRun } from '../core/ci/run.ts';
import { BRANCH_PREFIX } from '../core/plan/branch.ts';
import type { Services } from './services.ts';

type Named = { id: number | bigint; full_name: string };
type Delivery = { repository: Named; installation?: { id: number | bigint } | null };

/** Events come late, twice and in any order, so a handler only stores and enqueues. */
export function handleWebhooks(
  probot: Probot,
  { store, reconciles, ciRuns, backfills }: Services,
): void {
  async function remember({ repository, installation }: Delivery): Promise<RepositoryId> {
    const [owner = '', name = ''] = repository.full_name.split('/');
    const id = String(repository.id);
    await saveRepository(store, { id, owner, name, installationId: String(installation?.id) });
    return id;
  }

  async function takeRun(run: CiRun | undefined, delivery: Delivery): Promise<void> {
    const rowId = run && (await saveCiRun(store, await remember(delivery), run));
    if (rowId) await ciRuns.add(rowId);
  }

  async function welcome(
    repositories: Named[],
    installation: Delivery['installation'],
  ): Promise<void> {
    for (const repository of repositories) {
      const id = await remember({ repository, installation });
      await setBackfillOwed(store, id, true);
      await backfills.add(id);
    }
  }

  probot.on('workflow_run.completed', ({ payload }) =>
    takeRun(fromWorkflowRun(payload.workflow_run, payload.repository), payload),
  );
  probot.on('check_run.completed', ({ payload }) =>
    takeRun(fromCheckRun(payload.check_run, payload.repository), payload),
  );
  probot.on('status', ({ payload }) => takeRun(fromStatus(payload, payload.repository), payload));
  probot.on('installation.created', ({ payload }) =>
    welcome(payload.repositories ?? [], payload.installation),
  );
  probot.on('installation_repositories.added', ({ payload }) =>
    welcome(payload.repositories_added, payload.installation),
  );

  probot.on(['pull_request.closed', 'pull_request.reopened'], async ({ payload }) => {
    if (!payload.pull_request.head.ref.startsWith(BRANCH_PREFIX)) return;
    const id = String(payload.repository.id);
    await oweReconcile(store, id);
    await reconciles.add(id);
  });
}
