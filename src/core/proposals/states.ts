import { uniqueBy } from '../base/lists.ts';
import { sharesCause } from '../causes/identity.ts';
import { findingsAbout } from '../effect/standing.ts';
import { countSourcesSince } from '../findings/finding.ts';
import type { Known } from '../survey/record.ts';
import { isDismissed } from './dismissals.ts';
import type { Overview } from './overview.ts';
import { isDeclined, isUnfinished, type Proposal, removalCause } from './proposal.ts';
import { isMuted, type Wishes } from './wishes.ts';

export type State =
  | 'watching'
  | 'proposed'
  | 'observing'
  | 'merged'
  | 'fixed'
  | 'regressed'
  | 'declined'
  | 'withdrawn'
  | 'removed'
  | 'muted';

/** Where a weakness stands, and the pull request that put it there. */
export function stateOf(
  weakness: { causes: string[] },
  facts: Overview,
): { state: State; proposal?: Proposal } {
  const proposal = facts.proposals.findLast((it) => it.number && sharesCause(it, weakness));
  if (isMuted(weakness, facts.wishes) || isDismissed(weakness, facts.harness))
    return { state: 'muted', proposal };
  return { state: proposal ? stateAfter(proposal, facts) : 'watching', proposal };
}

function stateAfter(proposal: Proposal, facts: Overview): State {
  if (isUnfinished(proposal)) return proposal.follows ? 'regressed' : 'proposed';
  if (isDeclined(proposal)) return 'declined';
  const { withdrawal, branch } = proposal;
  if (withdrawal)
    return withdrawal.isFixed && hasReturned(proposal, facts) ? 'regressed' : 'withdrawn';
  if (facts.trials?.some(({ rule }) => rule.id === proposal.merge?.observedId)) return 'observing';
  const standing = facts.standings.get(branch);
  const isRemoval = (it: Proposal): unknown => it.merge && it.causes.includes(removalCause(branch));
  if (!standing) return facts.proposals.some(isRemoval) ? 'removed' : 'declined';
  if (hasReturned(proposal, facts)) return 'regressed';
  return standing.effect.outcome === 'fixed' ? 'fixed' : 'merged';
}

/** Whether the weakness of a merged or withdrawn pull request has come back since. */
export function hasReturned(old: Proposal, { standings, groups, harness }: Overview): boolean {
  const count = old.withdrawal
    ? countSourcesSince(findingsAbout(old, groups), old.withdrawal.at)
    : (standings.get(old.branch)?.recurrences ?? 0);
  return count >= harness.settings.threshold;
}

/** What the survey is told of, so that no idea comes back in other words. */
export function knownIn(proposals: Proposal[], { muted }: Pick<Wishes, 'muted'>): Known[] {
  const stateOf = (it: Proposal): Known['state'] =>
    it.merge ? 'merged' : isDeclined(it) ? 'declined' : it.withdrawal ? 'withdrawn' : 'open';
  const proposed = proposals
    .filter(({ exposure, state }) => exposure && state !== 'refused')
    .map((it) => ({
      ...it.weakness,
      causes: it.causes,
      state: stateOf(it),
      isWatched: Boolean(it.merge) && it.exposure?.type === 'model',
    }));
  const silenced = muted.map(({ title = '', ...it }): Known => ({
    ...it,
    title,
    state: 'muted',
    isWatched: false,
  }));
  return uniqueBy([...proposed.toReversed(), ...silenced], ({ id }) => id);
}
