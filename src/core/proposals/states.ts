import { compareText } from '../base/lists.ts';
import { type Keyed, type Mute, sharesKey, sinceDone } from '../ledger/identity.ts';
import { occurrencesAbout } from '../ledger/weakness.ts';
import { countSources, countSourcesSince } from '../record/occurrence.ts';
import type { Decided } from './overview.ts';
import { mutesIn, type Proposal } from './proposal.ts';

type Silencing = Omit<Decided, 'standings'>;

/** Whether the weakness of a merged or withdrawn pull request has come back since. */
export function hasReturned(old: Proposal, { standings, weaknesses, harness }: Decided): boolean {
  const count = old.withdrawal
    ? countSourcesSince(occurrencesAbout(old, weaknesses), old.withdrawal.at)
    : (standings.get(old.branch)?.recurrences ?? 0);
  return count >= harness.settings.threshold;
}

/** The mute, dismissal or `done` on a weakness, under any of its ids. The one that holds longest counts. */
export function muteOn(subject: Keyed, facts: Silencing): Mute | undefined {
  const { weaknesses, proposals, wishes, harness } = facts;
  const own = [subject, ...weaknesses.filter((it) => sharesKey(it, subject))];
  return mutesIn(proposals, wishes, harness)
    .filter(({ id }) => own.some(({ keys }) => keys.includes(id)))
    .sort((a, b) => compareText(a.doneAt ?? 'never', b.doneAt ?? 'never'))
    .at(-1);
}

/** Whether people have muted or dismissed it, or have marked it done and it has not come back. */
export function isSilenced(subject: Keyed, facts: Silencing): boolean {
  const { weaknesses, carried = [], harness } = facts;
  const mute = muteOn(subject, facts);
  if (!mute?.doneAt) return Boolean(mute);
  if (carried.some(({ id, row }) => subject.keys.includes(id) && row.outlasted === mute.doneAt))
    return false;
  const since = countSources(sinceDone(mute, occurrencesAbout(subject, weaknesses)));
  return since < harness.settings.threshold;
}
