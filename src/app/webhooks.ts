import type { Probot } from 'probot';

import { oweReconcile } from '../adapters/store/repositories.ts';
import { BRANCH_PREFIX } from '../core/plan/plan.ts';
import type { Services } from './services.ts';

/** Events come late, twice and in any order, so a handler only asks for a fresh look at GitHub. */
export function handleWebhooks(probot: Probot, { store, reconciles }: Services): void {
  probot.on(['pull_request.closed', 'pull_request.reopened'], async ({ payload }) => {
    if (!payload.pull_request.head.ref.startsWith(BRANCH_PREFIX)) return;
    const id = String(payload.repository.id);
    await oweReconcile(store, id);
    await reconciles.add(id);
  });
}
