import { isDeepStrictEqual } from 'node:util';
import { whyRefused } from '../../adapters/github/errors.ts';
import { readDashboard, writeDashboard } from '../../adapters/github/issues.ts';
import { titledIssues } from '../../adapters/github/search.ts';
import { takeSnapshot } from '../../adapters/github/snapshot.ts';
import { toRepository } from '../../core/door.ts';
import { savingsIn } from '../../core/effect/savings.ts';
import { planDashboard, stateAfter, withCarried } from '../../core/plan/dashboard.ts';
import type { Action, RepositoryFacts } from '../../core/proposals/facts.ts';
import { replyTo, wishesLeft, withMuted, withWanted } from '../../core/plan/orders.ts';
import { plan } from '../../core/plan/plan.ts';
import { isMute } from '../../core/proposals/comment-command.ts';
import { NO_WISHES } from '../../core/proposals/wishes.ts';
import { dryRunText, statusText } from '../../core/report/dashboard.ts';
import { summaryOf } from '../../core/report/owner.ts';
import { coverageFor } from '../history.ts';
import type { Scope, Seen } from '../services.ts';
import { apply } from './apply.ts';
import { factsOf, presentOf } from './facts.ts';

/** The only job that writes to branches, pull requests and the dashboard. It reads the ledger, plans and applies. */
export async function reconcile(scope: Scope): Promise<Action[] | void> {
  const { db, log, memory, isStateless } = scope;
  const stored = await db.repository.find();
  if (!stored) return;
  const judged = await db.ledger.judged();
  const repository = judged && (await scope.open());
  const snapshot = repository && (await takeSnapshot(repository));
  if (!judged || !snapshot) return db.repository.markReconciled(stored.judged);
  const { settings, settingsFault } = snapshot.harness;
  if (settingsFault) log.warn(`Proposing nothing. ${settingsFault}`);

  // One order at a time, so that each is answered from the state that it led to.
  const [first, ...laterOrders] = await db.requests.waitingOrders();
  const isJudged = first && first.key === judged.order?.key;
  const order = isJudged || isMute(first?.command) ? first : undefined;
  const wishes = stored.wishes ?? NO_WISHES;
  const asked = settingsFault ? wishes : withWanted(wishes, order);
  const seen = { ...scope, snapshot };
  const present = await presentOf(seen, asked);
  // Its titles and reasons were worded for a private repository.
  if (judged.audience.to === 'private' && present.to === 'public') return scope.lookAgain();
  const facts = factsOf(present, { ...judged, order: isJudged ? judged.order : undefined });
  if (scope.model()) facts.modelTokens = await db.usage.inLastDays(30);
  if (!settingsFault) facts.wishes = withMuted(facts, order);
  for (const [index, proposal] of facts.proposals.entries()) {
    // Old days are summed once and for all, so nothing is counted from a part of the evidence.
    if (!settingsFault && !memory?.isBrief)
      Object.assign(proposal, facts.standings.get(proposal.branch)?.record);
    if (!isDeepStrictEqual(asStored(proposal), asStored(present.stored[index])))
      await db.proposals.save(proposal);
  }

  const actions = plan(facts);
  const outcome = settings.dryRun ? 'Dry run: planned an action' : 'Applied an action';
  for (const action of actions) {
    if (!settings.dryRun) await apply(seen, action, present.stored);
    log.info({ action: action.type, branch: action.proposal.branch }, outcome);
  }

  const [publicUrl, proposals] = [await scope.publicUrl?.(), await db.proposals.all()];
  const coverage = coverageFor(snapshot, present.to, judged.coverage);
  const after = { ...facts, publicUrl, proposals, coverage };
  if (memory) memory.state = stateAfter(after, memory, order);
  const planned = settings.dryRun && !isStateless ? dryRunText(actions) : '';
  await db.repository.update({
    status: statusText(withCarried(after)) + planned,
    savings: JSON.stringify(savingsIn(after)),
    summary: coverage && summaryOf(after, coverage),
    wishes: wishesLeft(after),
  });
  if (order) {
    const reply = toRepository(facts.order?.refusal ?? replyTo(order, after), snapshot.harness);
    await db.requests.update({ reply }, { rowId: order.rowId });
    await scope.enqueue('request', order.rowId);
  }
  if (!settings.dryRun && snapshot.hasIssues) {
    const refusal = await whyRefused(updateDashboard(seen, after));
    if (refusal) log.warn(`GitHub refused the dashboard: ${refusal}`);
  }
  if (order && laterOrders.length > 0) await scope.lookAgain();
  await db.repository.markReconciled(stored.judged);
  return actions;
}

/** Without the fields that are undefined. */
function asStored(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value));
}

async function updateDashboard({ db, snapshot }: Seen, facts: RepositoryFacts): Promise<void> {
  const known = (await db.repository.find())?.dashboard;
  if (!known && !planDashboard(facts)) return;
  // An earlier attempt may have opened it, and failed to store that.
  const own = { state: 'all', creator: snapshot.bot } as const;
  const found = known ?? (await titledIssues(snapshot, own))[0]?.number;
  const body = planDashboard(facts, found ? await readDashboard(snapshot, found) : undefined);
  const dashboard = body ? await writeDashboard(snapshot, body, found) : found;
  if (dashboard && !known) await db.repository.update({ dashboard });
}
