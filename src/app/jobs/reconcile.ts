import { isDeepStrictEqual } from 'node:util';
import { createCommit, deleteBranch, moveBranch } from '../../adapters/github/branches.ts';
import { whyRefused } from '../../adapters/github/errors.ts';
import { ensureComment, readDashboard, writeDashboard } from '../../adapters/github/issues.ts';
import { titledIssues } from '../../adapters/github/own-writings.ts';
import * as pulls from '../../adapters/github/pull-requests.ts';
import { takeSnapshot } from '../../adapters/github/snapshot.ts';
import { ACTIONS_BOT } from '../../adapters/github/token.ts';
import { BRANCH_PREFIX } from '../../core/base/branch-prefix.ts';
import { toRepository } from '../../core/door.ts';
import { savingsIn } from '../../core/effect/savings.ts';
import { planDashboard, stateAfter, withCarried } from '../../core/plan/dashboard.ts';
import { replyTo, wishesLeft, withMuted, withWanted } from '../../core/plan/orders.ts';
import { plan } from '../../core/plan/plan.ts';
import { isMute } from '../../core/proposals/comment-command.ts';
import { descriptionOf } from '../../core/proposals/markers.ts';
import type { RepositoryFacts } from '../../core/proposals/facts.ts';
import type { Action, Commit, Proposal } from '../../core/proposals/proposal.ts';
import { NO_WISHES } from '../../core/proposals/proposal.ts';
import { dryRunText, statusText } from '../../core/report/dashboard.ts';
import { summaryOf } from '../../core/report/owner.ts';
import { coverageFor, factsOf, presentOf } from '../facts.ts';
import type { Scope, Seen } from '../services.ts';

const NOT_FOR_ACTIONS = /Actions is not permitted to create/i;
const ALLOW_ACTIONS =
  'Under Settings, Actions, General, tick "Allow GitHub Actions to create and approve pull requests". Or open it yourself:';
const UNSIGNED = /must have (?:verified|valid) signatures/i;
const SIGN = `Exempt the branches ${BRANCH_PREFIX}* from that rule, or let the App or the Action propose: GitHub signs their commits.`;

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
    // Through JSON, as the store has it: without the fields that are undefined.
    const current: unknown = JSON.parse(JSON.stringify(proposal));
    const old: unknown = JSON.parse(JSON.stringify(present.stored[index]));
    if (!isDeepStrictEqual(current, old)) await db.proposals.save(proposal);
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

async function refusalOf(push: Promise<void>): Promise<string | undefined> {
  const refusal = await whyRefused(push);
  return refusal && UNSIGNED.test(refusal) ? `${refusal} ${SIGN}` : refusal;
}

/** Each step is stored or visible on GitHub, so a rerun picks up where the last one stopped. */
async function apply(scope: Seen, action: Action, stored: Proposal[]): Promise<void> {
  const { db, snapshot } = scope;
  const proposal = { ...action.proposal };
  const { number = 0, base, branch } = proposal;
  const { harness } = snapshot;
  const { settings } = harness;
  const title = toRepository(proposal.title, harness);
  const save = (fields: Partial<Proposal> = {}): Promise<void> =>
    db.proposals.save({ ...proposal, ...fields });

  /** Read just before the write, so that a note from a moment ago is kept too. A title may be a person's. */
  async function describe(fields: { base?: string; state?: 'closed' } = {}): Promise<void> {
    const old = stored.find((it) => it.branch === branch);
    const current = await pulls.readDescription(snapshot, number);
    const body = descriptionOf(proposal, harness, current, old?.body);
    const isRetitled = proposal.title !== old?.title || !old.body;
    const changed = { ...fields, body, ...(isRetitled && { title }) };
    await pulls.updatePullRequest(snapshot, number, changed);
  }

  async function push(commit: Commit): Promise<boolean> {
    proposal.commits = [...proposal.commits, await createCommit(snapshot, commit)];
    await db.proposals.amend(branch, { commits: proposal.commits });
    return moveBranch(snapshot, proposal);
  }

  async function open(commit: Commit): Promise<void> {
    await save();
    // After a restore from a backup, the pull request may exist. The retry reads its state.
    if (await pulls.findPullRequest(snapshot, branch))
      throw new Error(`${branch} has had a pull request.`);
    await push(commit);
    if (snapshot.bot === ACTIONS_BOT) proposal.needsApproval = true;
    const body = descriptionOf({ ...proposal, state: 'open' }, harness);
    const pull = { head: branch, base, title, body, draft: settings.draft };
    proposal.number = await pulls.createPullRequest(snapshot, pull);
    proposal.state = 'open';
  }

  async function reapply(commit: Commit): Promise<void> {
    if (!(await push(commit))) return;
    await describe({ base });
    await save();
  }

  /** A locked conversation refuses the comment, which is not worth another attempt. */
  function comment({ milestone, body }: { milestone: string; body: string }): Promise<unknown> {
    return whyRefused(ensureComment(snapshot, number, milestone, toRepository(body, harness)));
  }

  async function label(): Promise<void> {
    const refusal = await pulls.addLabelsAndReviewers(snapshot, proposal.number ?? 0, settings);
    await save({ refusal, done: [...proposal.done, 'labels'] });
  }

  switch (action.type) {
    case 'open': {
      const refusal = await refusalOf(open(action.commit));
      if (!refusal) return label();
      if (NOT_FOR_ACTIONS.test(refusal)) {
        const compare = `${snapshot.url}/compare/${encodeURIComponent(base)}...${branch}?expand=1`;
        return save({ state: 'refused', isPushed: true, refusal: `${ALLOW_ACTIONS} ${compare}` });
      }
      await whyRefused(deleteBranch(snapshot, proposal));
      return save({ state: 'refused', isPushed: undefined, refusal });
    }
    case 'label':
      return label();
    case 'reapply': {
      const refusal = await refusalOf(reapply(action.commit));
      if (refusal) await db.proposals.amend(branch, { refusal, isFrozen: true });
      return;
    }
    case 'describe':
      await describe();
      return save();
    case 'comment':
      await comment(action);
      return save();
    case 'withdraw':
      // Store the withdrawal first, or the App's own closing would look like a person declining.
      await save({ state: 'open', done: proposal.done.filter((it) => it !== action.milestone) });
      await comment(action);
      await describe({ state: 'closed' });
      await whyRefused(deleteBranch(snapshot, proposal));
      return save();
    case 'discard':
      await whyRefused(deleteBranch(snapshot, proposal));
      await db.proposals.delete({ branch });
  }
}
