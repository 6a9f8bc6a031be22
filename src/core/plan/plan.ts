import { BRANCH_PREFIX } from '../base/branch-prefix.ts';
import { shortHash } from '../base/text.ts';
import { DAY_MS } from '../base/time.ts';
import { sharesCause } from '../causes/identity.ts';
import { periodsOf } from '../effect/effect.ts';
import { sourceKindOf } from '../effect/exposure.ts';
import { editedFiles, wordingOf } from '../harness/files.ts';
import { type Candidate, isDeclined, isUnfinished, type Proposal } from '../proposals/proposal.ts';
import { isMuted } from '../proposals/wishes.ts';
import { basisOf, isLineEdit } from '../remedy/after-replay.ts';
import { mistakeMoments } from '../replay/moments.ts';
import { DECLINED, effectComment } from '../report/comments.ts';
import { commitMessage } from '../report/commit.ts';
import { candidatesIn } from './candidates.ts';
import type { Action, RepositoryFacts } from './facts.ts';
import { comment, tend, withdraw } from './tend.ts';

const ON_ONE_MACHINE = ' Only the sessions that this run could read were counted.';

/** Everything that the App does to a repository's pull requests is decided here. */
export function plan(facts: RepositoryFacts): Action[] {
  if (facts.harness.settingsFault) return [];
  const actions = facts.proposals.flatMap((proposal) => followUp(proposal, facts) ?? []);
  const proposals = facts.proposals.flatMap((proposal) => {
    const action = actions.find((it) => it.proposal.branch === proposal.branch);
    return action?.type === 'discard' ? [] : (action?.proposal ?? proposal);
  });
  const next = { ...facts, proposals };
  const [best] = candidatesIn(next);
  const opening = best && !obstacleIn(next, best.isWanted) && open(toProposal(best, next), next);
  return opening ? [...actions, opening] : actions;
}

/** The line that is about to be proposed, if a model could replay it first. See `basisOf`. */
export function replayOwedIn(facts: RepositoryFacts): string | undefined {
  const { harness, audience, wasModelAway, proposals } = facts;
  if (!harness.settings.replay || audience.modelUse === 'none' || wasModelAway) return undefined;
  const { proposal } = plan(facts).find(({ type }) => type === 'open') ?? {};
  if (!proposal || proposal.isWanted || proposals.some(isUnfinished)) return undefined;
  const weakness = facts.weaknesses.find(({ id }) => id === proposal.weakness.id);
  const isOwed =
    weakness?.change &&
    !weakness.isReplayed &&
    isLineEdit(proposal.change.edit) &&
    mistakeMoments(weakness, [...(weakness.sessions?.values() ?? [])]).length > 0;
  return isOwed ? basisOf(weakness.change.edit) : undefined;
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
    const isUnwanted = proposal.isPushed && isMuted(proposal, facts.wishes);
    return (isUnwanted ? undefined : open(proposal, facts)) ?? { type: 'discard', proposal };
  }
  if (state === 'open') return tend(proposal, facts);
  if (state === 'refused') {
    const isStillWanted =
      facts.isEvidencePending ||
      proposal.isPushed ||
      candidatesIn(facts).some((it) => sharesCause(it, proposal));
    return isStillWanted ? undefined : { type: 'discard', proposal };
  }
  return state === 'merged' ? reportEffect(proposal, facts) : undefined;
}

function reportEffect(proposal: Proposal, facts: RepositoryFacts): Action | undefined {
  const standing = facts.standings.get(proposal.branch);
  const isIncomplete =
    facts.isEvidencePending || (facts.wasModelAway && proposal.exposure?.type === 'model');
  if (!standing || standing.effect.outcome === 'too early' || isIncomplete) return undefined;
  const { effect } = standing;
  const report = { effect, upTo: periodsOf(proposal).at(-1)?.to ?? '' };
  const isLocal = facts.isStateless && sourceKindOf(proposal.exposure) === 'sessions';
  return comment(
    { ...proposal, report },
    'effect',
    effectComment(proposal, effect) + (isLocal ? ON_ONE_MACHINE : ''),
  );
}

function toProposal(
  candidate: Candidate,
  { proposals, defaultBranch, now }: RepositoryFacts,
): Proposal {
  const name = `${BRANCH_PREFIX}${candidate.weakness.id}-${shortHash(wordingOf(candidate.change.edit), 4)}`;
  // A pull request outlives its branch, so a second attempt needs another name.
  const attempts = proposals.filter(
    ({ branch, number }) => number && branch.startsWith(name),
  ).length;
  const branch = attempts > 0 ? `${name}-${attempts + 1}` : name;
  return {
    ...candidate,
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
