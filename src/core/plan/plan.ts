import { BRANCH_PREFIX } from '../base/branch-prefix.ts';
import { shortHash } from '../base/text.ts';
import { DAY_MS } from '../base/time.ts';
import { editedFiles, isLineEdit, wordingOf } from '../harness/files.ts';
import { sharesKey } from '../ledger/identity.ts';
import type { Weakness } from '../ledger/weakness.ts';
import { type Offer, isDeclined, isUnfinished, type Proposal } from '../proposals/proposal.ts';
import { isSilenced } from '../proposals/states.ts';
import { DECLINED, effectComment } from '../report/comments.ts';
import { commitMessage } from '../report/commit.ts';
import { offersIn } from './offers.ts';
import type { Action, RepositoryFacts } from './facts.ts';
import { comment, tend, withdraw } from './tend.ts';

/** Everything that the App does to a repository's pull requests is decided here. */
export function plan(facts: RepositoryFacts): Action[] {
  if (facts.harness.settingsFault) return [];
  const actions = facts.proposals.flatMap((proposal) => followUp(proposal, facts) ?? []);
  const proposals = facts.proposals.flatMap((proposal) => {
    const action = actions.find((it) => it.proposal.branch === proposal.branch);
    return action?.type === 'discard' ? [] : (action?.proposal ?? proposal);
  });
  const next = { ...facts, proposals };
  const [best] = offersIn(next);
  const opening = best && !obstacleIn(next, best.isWanted) && open(toProposal(best, next), next);
  return opening ? [...actions, opening] : actions;
}

/** The weakness whose line is about to be proposed, if a model should replay that first. */
export function aboutToBeProposed(facts: RepositoryFacts): Weakness | undefined {
  const { harness, wasModelAway, proposals, weaknesses } = facts;
  if (!harness.settings.replay || wasModelAway || proposals.some(isUnfinished)) return undefined;
  const { proposal } = plan(facts).find(({ type }) => type === 'open') ?? {};
  if (!proposal?.exposure || proposal.isWanted || !isLineEdit(proposal.change.edit))
    return undefined;
  return weaknesses.find(({ id, isReplayed }) => id === proposal.weakness.id && !isReplayed);
}

/** Why no pull request may be opened now, if anything is in the way. */
export function obstacleIn(facts: RepositoryFacts, isWanted = false): string | undefined {
  const { proposals, pullRequests, harness, now } = facts;
  const within = (days: number): Proposal[] =>
    proposals.filter(({ at }) => Number(now) - Date.parse(at) < days * DAY_MS);
  // After a restore from a backup, GitHub can have a pull request that the store lacks.
  const isUnknownOpen = [...pullRequests].some(
    ([branch, { state }]) => state === 'open' && !proposals.some((it) => it.branch === branch),
  );
  const current = proposals.find(isUnfinished);
  if (isUnknownOpen || current)
    return `I keep one pull request open at a time, and ${current?.number ? `#${current.number}` : 'another'} is`;
  if (within(1).some(({ state }) => state === 'refused')) return 'GitHub refused the last one';
  if (isWanted) return undefined;
  if (facts.isEvidencePending) return 'sessions are still being read';
  return within(7).filter(({ number }) => number).length >=
    harness.settings.budget.pullRequestsPerWeek
    ? "the week's pull requests are used up"
    : undefined;
}

function followUp(proposal: Proposal, facts: RepositoryFacts): Action | undefined {
  const { state, withdrawal, done } = proposal;
  if (withdrawal && !done.includes('withdrawn')) return withdraw(proposal, withdrawal);
  if (isDeclined(proposal)) return comment(proposal, 'declined', DECLINED);
  if (state === 'opening') {
    const isUnwanted = proposal.isPushed && isSilenced(proposal, facts);
    return (isUnwanted ? undefined : open(proposal, facts)) ?? { type: 'discard', proposal };
  }
  if (state === 'open') return tend(proposal, facts);
  if (state === 'refused') {
    const isStillWanted =
      facts.isEvidencePending ||
      proposal.isPushed ||
      offersIn(facts).some((it) => sharesKey(it, proposal));
    return isStillWanted ? undefined : { type: 'discard', proposal };
  }
  return state === 'merged' ? reportEffect(proposal, facts) : undefined;
}

function reportEffect(proposal: Proposal, facts: RepositoryFacts): Action | undefined {
  const standing = facts.standings.get(proposal.branch);
  const isIncomplete =
    facts.isEvidencePending || (facts.wasModelAway && proposal.exposure?.type === 'model');
  if (!standing || standing.effect.outcome === 'too early' || isIncomplete) return undefined;
  return comment(proposal, 'effect', effectComment(proposal, standing.effect, facts.isStateless));
}

function toProposal(offer: Offer, { proposals, defaultBranch, now }: RepositoryFacts): Proposal {
  const name = `${BRANCH_PREFIX}${offer.weakness.id}-${shortHash(wordingOf(offer.change.edit), 4)}`;
  // A pull request outlives its branch, so a second attempt needs another name.
  const attempts = proposals.filter(
    ({ branch, number }) => number && branch.startsWith(name),
  ).length;
  const branch = attempts > 0 ? `${name}-${attempts + 1}` : name;
  return {
    ...offer,
    branch,
    base: defaultBranch,
    state: 'opening',
    at: now.toISOString(),
    commits: proposals.find((it) => it.branch === branch)?.commits ?? [],
    done: [],
  };
}

function open(proposal: Proposal, { harness, defaultBranch }: RepositoryFacts): Action | undefined {
  const files = editedFiles(proposal.change.edit, harness);
  const commit = files && { files, message: commitMessage(proposal, files, harness) };
  return commit && { type: 'open', proposal: { ...proposal, base: defaultBranch }, commit };
}
