import { compareText } from '../base/lists.ts';
import { type Keyed, type Mute, sharesKey } from '../ledger/identity.ts';
import { occurrencesAbout } from '../ledger/weakness.ts';
import { countSourcesSince } from '../record/occurrence.ts';
import { dismissedIn } from './dismissals.ts';
import type { Decided, Overview } from './overview.ts';
import { isDeclined, isUnfinished, type Proposal, removalKey } from './proposal.ts';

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
export function hasReturned(old: Proposal, { standings, weaknesses, harness }: Decided): boolean {
  const count = old.withdrawal
    ? countSourcesSince(occurrencesAbout(old, weaknesses), old.withdrawal.at)
    : (standings.get(old.branch)?.recurrences ?? 0);
  return count >= harness.settings.threshold;
}

type Silencing = Pick<Decided, 'weaknesses' | 'wishes' | 'harness' | 'carried'>;

/** The mute, dismissal or `done` on a weakness, under any of its ids. The one that holds longest counts. */
export function muteOn(
  subject: Keyed,
  { weaknesses, wishes, harness }: Silencing,
): Mute | undefined {
  const keys = [subject, ...weaknesses.filter((it) => sharesKey(it, subject))].flatMap(
    (it) => it.keys,
  );
  const all = [...wishes.muted, ...dismissedIn(harness)].filter(({ id }) => keys.includes(id));
  return (
    all.find((it) => !it.doneAt) ??
    all.sort((a, b) => compareText(b.doneAt ?? '', a.doneAt ?? ''))[0]
  );
}

/** Whether people have muted or dismissed it, or have marked it done and it has not come back. */
export function isSilenced(subject: Keyed, facts: Silencing): boolean {
  const mute = muteOn(subject, facts);
  if (!mute?.doneAt) return Boolean(mute);
  const since = countSourcesSince(occurrencesAbout(subject, facts.weaknesses), mute.doneAt);
  return since < facts.harness.settings.threshold;
}
