import { type Keyed, sharesKey } from '../ledger/identity.ts';
import { occurrencesAbout } from '../ledger/weakness.ts';
import { countSourcesSince } from '../record/occurrence.ts';
import { isDismissed } from './dismissals.ts';
import type { Overview } from './overview.ts';
import { isDeclined, isUnfinished, type Proposal, removalKey } from './proposal.ts';
import { isMuted } from './wishes.ts';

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
  weakness: { keys: string[] },
  facts: Overview,
): { state: State; proposal?: Proposal } {
  const proposal = facts.proposals.findLast((it) => it.number && sharesKey(it, weakness));
  if (isSilenced(weakness, facts)) return { state: 'muted', proposal };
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
  const isRemoval = (it: Proposal): unknown => it.merge && it.keys.includes(removalKey(branch));
  if (!standing) return facts.proposals.some(isRemoval) ? 'removed' : 'declined';
  if (hasReturned(proposal, facts)) return 'regressed';
  return standing.effect.outcome === 'fixed' ? 'fixed' : 'merged';
}

/** Whether the weakness of a merged or withdrawn pull request has come back since. */
export function hasReturned(old: Proposal, { standings, weaknesses, harness }: Overview): boolean {
  const count = old.withdrawal
    ? countSourcesSince(occurrencesAbout(old, weaknesses), old.withdrawal.at)
    : (standings.get(old.branch)?.recurrences ?? 0);
  return count >= harness.settings.threshold;
}

/** Whether people have muted or dismissed a proposal's weakness, under any of its ids. */
export function isSilenced(proposal: Keyed, { weaknesses, wishes, harness }: Overview): boolean {
  const all = [proposal, ...weaknesses.filter((it) => sharesKey(it, proposal))];
  return all.some((it) => isMuted(it, wishes) || isDismissed(it, harness));
}
