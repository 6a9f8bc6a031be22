import { isDeepStrictEqual } from 'node:util';
import { whyRefused } from '../../adapters/github/errors.ts';
import { findDashboard, readDashboard, writeDashboard } from '../../adapters/github/issues.ts';
import { type Snapshot, takeSnapshot } from '../../adapters/github/snapshot.ts';
import { loadJudged } from '../../adapters/store/ledgers.ts';
import { loadProposals, saveProposal } from '../../adapters/store/proposals.ts';
import {
  loadRepository,
  markReconciled,
  updateRepository,
} from '../../adapters/store/repositories.ts';
import { updateRequest, waitingOrders } from '../../adapters/store/requests.ts';
import type { RepositoryId } from '../../adapters/store/tables.ts';
import { tokensInLastDays } from '../../adapters/store/usage.ts';
import { toRepository } from '../../core/door.ts';
import { planDashboard, stateAfter, withCarried } from '../../core/plan/dashboard.ts';
import type { Action, RepositoryFacts } from '../../core/plan/facts.ts';
import { replyTo, wishesLeft, withMuted, withWanted } from '../../core/plan/orders.ts';
import { plan } from '../../core/plan/plan.ts';
import { isMute } from '../../core/proposals/comment-command.ts';
import { savingsIn } from '../../core/effect/savings.ts';
import { NO_WISHES } from '../../core/proposals/wishes.ts';
import { dryRunText, statusText } from '../../core/report/dashboard.ts';
import { summaryOf } from '../../core/report/owner.ts';
import { coverageFor } from '../history.ts';
import type { JobServices } from '../services.ts';
import { apply } from './apply.ts';
import { factsOf, presentOf } from './facts.ts';

/** The only job that writes to branches, pull requests and the dashboard. It reads the ledger, plans and applies. */
export async function reconcile(services: JobServices, id: RepositoryId): Promise<Action[]> {
  const { store, memory } = services;
  const log = services.log.child({ repositoryId: id });
  const stored = await loadRepository(store, id);
  if (!stored) return [];
  const judged = await loadJudged(store, id);
  const repository = judged && (await services.repositoryFor(id));
  const snapshot = repository && (await takeSnapshot(repository));
  if (!judged || !snapshot) {
    await markReconciled(store, id, stored.judged);
    return [];
  }
  const { settings, settingsFault } = snapshot.harness;
  if (settingsFault) log.warn(`Proposing nothing. ${settingsFault}`);

  // One order at a time, so that each is answered from the state that it led to.
  const [first, ...laterOrders] = await waitingOrders(store, id);
  const order = isMute(first?.command) || first?.key === judged.order?.key ? first : undefined;
  const wishes = stored.wishes ?? NO_WISHES;
  const asked = settingsFault ? wishes : withWanted(wishes, order);
  const present = await presentOf(services, snapshot, asked);
  // Its titles and reasons were worded for a private repository.
  if (judged.audience.to === 'private' && present.to === 'public') {
    await services.lookAgain(id);
    return [];
  }
  const facts = factsOf(present, {
    ...judged,
    order: order && order.key === judged.order?.key ? judged.order : undefined,
  });
  if (services.modelFor(id)) facts.modelTokens = await tokensInLastDays(store, id, 30);
  if (!settingsFault) facts.wishes = withMuted(facts, order);
  for (const [index, proposal] of facts.proposals.entries()) {
    // Old days are summed once and for all, so nothing is counted from a part of the evidence.
    if (!settingsFault && !memory?.isBrief)
      Object.assign(proposal, facts.standings.get(proposal.branch)?.record);
    // Through JSON, as the store has it: without the fields that are undefined.
    const [current, old] = JSON.parse(
      JSON.stringify([proposal, present.stored[index]]),
    ) as unknown[];
    if (!isDeepStrictEqual(current, old)) await saveProposal(store, id, proposal);
  }

  const actions = plan(facts);
  for (const action of actions) {
    if (!settings.dryRun) await apply(store, snapshot, action, present.stored);
    log.info(
      { action: action.type, branch: action.proposal.branch },
      settings.dryRun ? 'Dry run: planned an action' : 'Applied an action',
    );
  }

  const publicUrl = (await services.github?.())?.publicUrl;
  const after = { ...facts, publicUrl, proposals: await loadProposals(store, id) };
  after.coverage = coverageFor(snapshot, present.to, judged.coverage);
  if (memory) memory.state = stateAfter(after, memory, order);
  const status =
    statusText(withCarried(after)) +
    (settings.dryRun && !facts.isStateless ? dryRunText(actions) : '');
  await updateRepository(store, id, {
    status,
    savings: JSON.stringify(savingsIn(after)),
    summary: after.coverage && JSON.stringify(summaryOf(after, after.coverage)),
    wishes: JSON.stringify(wishesLeft(after)),
  });
  if (order) {
    await updateRequest(store, order.rowId, {
      reply: toRepository(facts.order?.refusal ?? replyTo(order, after), snapshot.harness),
    });
    await services.queues.request.add(order.rowId);
  }
  if (!settings.dryRun && snapshot.hasIssues) {
    const refusal = await whyRefused(updateDashboard(services, snapshot, after, stored.dashboard));
    if (refusal) log.warn(`GitHub refused the dashboard: ${refusal}`);
  }
  if (order && laterOrders.length > 0) await services.lookAgain(id);
  await markReconciled(store, id, stored.judged);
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
