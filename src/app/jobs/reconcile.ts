import { openRepository, refusalOf } from '../../adapters/github/app.ts';
import { findDashboard, readDashboard, writeDashboard } from '../../adapters/github/issues.ts';
import { type Snapshot, takeSnapshot } from '../../adapters/github/snapshot.ts';
import { loadProposals } from '../../adapters/store/proposals.ts';
import {
  loadRepository,
  markReconciled,
  oweReconcile,
  saveDashboard,
} from '../../adapters/store/repositories.ts';
import type { RepositoryId } from '../../adapters/store/tables.ts';
import { planDashboard } from '../../core/plan/dashboard.ts';
import type { RepositoryFacts } from '../../core/plan/facts.ts';
import { plan } from '../../core/plan/plan.ts';
import type { Services } from '../services.ts';
import { apply } from './apply.ts';
import { gatherFacts } from './facts.ts';

/** The only job that writes to branches, pull requests and the dashboard: gather, plan, apply. */
export async function reconcile(services: Services, id: RepositoryId): Promise<void> {
  const { store } = services;
  const log = services.log.child({ repositoryId: id });
  const [stored, github] = [await loadRepository(store, id), await services.github()];
  if (!stored || !github) return;

  const repository = await openRepository(github.probot, stored);
  const snapshot = repository && (await takeSnapshot(repository));
  if (!snapshot) {
    log.info('The repository is gone, archived or empty, or the App is suspended or removed there');
    return markReconciled(store, id, stored.requested);
  }
  const { settings, settingsFault } = snapshot.harness;
  if (settingsFault) log.warn(`Proposing nothing. ${settingsFault}`);

  const facts = await gatherFacts(services, snapshot);
  for (const action of plan(facts)) {
    if (!settings.dryRun) await apply(store, snapshot, action);
    const { type, proposal } = action;
    log.info(
      { action: type, branch: proposal.branch },
      settings.dryRun ? 'Dry run: planned an action' : 'Applied an action',
    );
  }
  if (!settings.dryRun && snapshot.hasIssues) {
    const current = { ...facts, proposals: await loadProposals(store, id) };
    const refusal = await refusalOf(updateDashboard(services, snapshot, current, stored.dashboard));
    if (refusal) log.warn(`GitHub refused the dashboard: ${refusal}`);
  }
  // With the model away, the rest was planned without it. The sweep brings the repository back.
  if (facts.wasModelAway) await oweReconcile(store, id);
  await markReconciled(store, id, stored.requested);
}

async function updateDashboard(
  { store }: Services,
  snapshot: Snapshot,
  facts: RepositoryFacts,
  known: number | null,
): Promise<void> {
  if (!known && !planDashboard(facts)) return;
  const found = known ?? (await findDashboard(snapshot));
  const body = planDashboard(facts, found ? await readDashboard(snapshot, found) : undefined);
  const number = body ? await writeDashboard(snapshot, body, found) : found;
  if (number && !known) await saveDashboard(store, snapshot.id, number);
}
