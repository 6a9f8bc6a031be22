import { whyRefused } from '../../adapters/github/errors.ts';
import { findDashboard, readDashboard, writeDashboard } from '../../adapters/github/issues.ts';
import { type Snapshot, takeSnapshot } from '../../adapters/github/snapshot.ts';
import { hasFailed } from '../../adapters/store/job-failures.ts';
import { jobKey } from '../../adapters/store/owed.ts';
import { loadProposals } from '../../adapters/store/proposals.ts';
import {
  loadRepository,
  markReconciled,
  oweReconcile,
  updateRepository,
} from '../../adapters/store/repositories.ts';
import { updateRequest, waitingOrders } from '../../adapters/store/requests.ts';
import type { RepositoryId } from '../../adapters/store/tables.ts';
import { planDashboard } from '../../core/plan/dashboard.ts';
import type { Action, RepositoryFacts } from '../../core/plan/facts.ts';
import { replyTo, wishesLeft, withMuted, withWanted } from '../../core/plan/orders.ts';
import { plan, replayOwedIn } from '../../core/plan/plan.ts';
import { savingsIn } from '../../core/proposals/saved.ts';
import { NO_WISHES } from '../../core/proposals/wishes.ts';
import { dryRunText, statusText } from '../../core/report/dashboard.ts';
import type { JobServices } from '../services.ts';
import { apply } from './apply.ts';
import { gatherFacts } from './facts.ts';
import { followSettings } from './reviews.ts';

/** The only job that writes to branches, pull requests and the dashboard: gather, plan, apply. */
export async function reconcile(services: JobServices, id: RepositoryId): Promise<Action[]> {
  const { store } = services;
  const log = services.log.child({ repositoryId: id });
  const stored = await loadRepository(store, id);
  // The backfill brings earlier decisions, and asks for a reconcile when it is done.
  if (!stored || (stored.isBackfillOwed && !(await hasFailed(store, jobKey('backfill', id)))))
    return [];

  const repository = await services.repositoryFor(id, { confirms: true });
  const snapshot = repository && (await takeSnapshot(repository));
  if (!snapshot) {
    log.info('The repository is gone, archived or empty, or the App is suspended or removed there');
    await markReconciled(store, id, stored.requested);
    return [];
  }
  const { settings, settingsFault } = snapshot.harness;
  if (settingsFault) log.warn(`Proposing nothing. ${settingsFault}`);

  await followSettings(services, id, snapshot.harness);

  // One order at a time, so that each is answered from the state that it led to.
  const [order, ...laterOrders] = await waitingOrders(store, id);
  const wishes = stored.wishes ?? NO_WISHES;
  const asked = settingsFault ? wishes : withWanted(wishes, order);
  const facts = await gatherFacts(services, snapshot, asked, order);
  // The survey job asks for another reconcile, and so does the sweep if that takes too long.
  if (facts.awaitsModel && order && order.command.name !== 'mute') return [];
  if (!settingsFault) facts.wishes = withMuted(facts, order);

  const replayOwed = replayOwedIn(facts);
  if (replayOwed) {
    await updateRepository(store, id, { replayOwed, surveyDueAt: new Date() });
    await services.queues.survey.add(id);
    facts.awaitsModel = facts.isEvidencePending = true;
  }

  const actions = plan(facts);
  for (const action of actions) {
    if (!settings.dryRun) await apply(store, snapshot, action);
    log.info(
      { action: action.type, branch: action.proposal.branch },
      settings.dryRun ? 'Dry run: planned an action' : 'Applied an action',
    );
  }

  const after = { ...facts, proposals: await loadProposals(store, id) };
  const status =
    statusText(after) + (settings.dryRun && !facts.isStateless ? dryRunText(actions) : '');
  await updateRepository(store, id, {
    status,
    savings: JSON.stringify(savingsIn(after)),
    trends: facts.trends ? JSON.stringify(facts.trends) : null,
    wishes: JSON.stringify(wishesLeft(after)),
  });
  if (order) {
    await updateRequest(store, order.rowId, {
      reply: facts.refusal ?? replyTo(order, after),
    });
    await services.queues.request.add(order.rowId);
  }
  if (!settings.dryRun && snapshot.hasIssues) {
    const refusal = await whyRefused(updateDashboard(services, snapshot, after, stored.dashboard));
    if (refusal) log.warn(`GitHub refused the dashboard: ${refusal}`);
  }
  if (laterOrders.length > 0) await services.lookAgain(id);
  // If the model hangs, the sweep queues this reconcile, which then goes on without it.
  if (facts.awaitsModel) await oweReconcile(store, id);
  await markReconciled(store, id, stored.requested);
  return actions;
}

async function updateDashboard(
  { store }: JobServices,
  snapshot: Snapshot,
  facts: RepositoryFacts,
  known: number | null,
): Promise<void> {
  if (!known && !planDashboard(facts)) return;
  const found = known ?? (await findDashboard(snapshot));
  const body = planDashboard(facts, found ? await readDashboard(snapshot, found) : undefined);
  const number = body ? await writeDashboard(snapshot, body, found) : found;
  if (number && !known) await updateRepository(store, snapshot.id, { dashboard: number });
}
