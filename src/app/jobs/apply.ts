import { createCommit, deleteBranch, moveBranch } from '../../adapters/github/branches.ts';
import { whyRefused } from '../../adapters/github/errors.ts';
import { ensureComment } from '../../adapters/github/issues.ts';
import * as pulls from '../../adapters/github/pull-requests.ts';
import { ACTIONS_BOT } from '../../adapters/github/token.ts';
import { BRANCH_PREFIX } from '../../core/base/branch-prefix.ts';
import { toRepository } from '../../core/door.ts';
import type { Action, Commit } from '../../core/proposals/facts.ts';
import { descriptionOf } from '../../core/proposals/markers.ts';
import type { Proposal } from '../../core/proposals/proposal.ts';
import type { Seen } from '../services.ts';

const NOT_FOR_ACTIONS = /Actions is not permitted to create/i;
const ALLOW_ACTIONS =
  'Under Settings, Actions, General, tick "Allow GitHub Actions to create and approve pull requests". Or open it yourself:';

const UNSIGNED = /must have (?:verified|valid) signatures/i;
const SIGN = `Exempt the branches ${BRANCH_PREFIX}* from that rule, or let the App or the Action propose: GitHub signs their commits.`;

async function refusalOf(push: Promise<void>): Promise<string | undefined> {
  const refusal = await whyRefused(push);
  return refusal && UNSIGNED.test(refusal) ? `${refusal} ${SIGN}` : refusal;
}

/** Each step is stored or visible on GitHub, so a rerun picks up where the last one stopped. */
export async function apply(scope: Seen, action: Action, stored: Proposal[]): Promise<void> {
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
    const pull = { ...proposal, title, body };
    proposal.number = await pulls.createPullRequest(snapshot, pull, settings.draft);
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
