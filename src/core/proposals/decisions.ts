import { sortBy } from 'es-toolkit';
import { clip } from '../base/text.ts';
import { remainsOf } from '../effect/merge.ts';
import { DISMISSED_PATH, type Harness, type Texts } from '../harness/harness.ts';
import { importedIdentity } from '../ledger/importer.ts';
import type { Decision, Keyed, Mute, Weakness } from '../ledger/weakness.ts';
import { occurrencesAbout, sharesKey, sinceDone } from '../ledger/weakness.ts';
import { countSources, countSourcesSince } from '../record/occurrence.ts';
import type { Decided } from './facts.ts';
import type { Proposal, Wishes } from './proposal.ts';

export const HOW_TO_UNDO = `To undo that, delete its entry in ${DISMISSED_PATH}.`;

type Silencing = Omit<Decided, 'standings'>;

/** What the judge is told, so that no idea comes back in other words. Mutes and dismissals come last, and so outweigh the rest. */
export function decisionsIn(proposals: Proposal[], wishes: Wishes, harness: Harness): Decision[] {
  const ofProposals = proposals
    .filter(({ keys, weakness, state }) => keys.includes(weakness.id) && state !== 'refused')
    .map(({ weakness, state, merge, withdrawal, exposure, change }): Decision => {
      const { lines = [], rule } = merge ? remainsOf(merge, harness) : {};
      const unmerged = state === 'closed' ? 'declined' : 'open';
      return {
        ...weakness,
        state: merge ? 'merged' : withdrawal ? 'withdrawn' : unmerged,
        at: lines[0] || rule ? merge?.at : withdrawal?.at,
        change: change.headline,
        isWatched: Boolean(merge) && exposure?.type === 'model',
      };
    });
  const ofMutes = mutesIn(proposals, wishes, harness).map((it): Decision => ({
    ...it,
    state: it.doneAt ? 'done' : 'muted',
    at: it.doneAt,
  }));
  return [...ofProposals, ...ofMutes];
}

/** Those from comments, and those in the repository's file. A later pull request ends a `done`. */
function mutesIn(proposals: Proposal[], { muted }: Wishes, { dismissed }: Harness): Mute[] {
  return [...muted, ...dismissed.map(importedIdentity)].filter(
    ({ id, doneAt }) => !doneAt || !proposals.some((it) => it.keys.includes(id) && it.at > doneAt),
  );
}

/** The mute, dismissal or `done` on a weakness, under any of its ids. The one that holds longest counts. */
export function muteOn(subject: Keyed, facts: Silencing): Mute | undefined {
  const { weaknesses, proposals, wishes, harness } = facts;
  const related = weaknesses.filter((it) => sharesKey(it, subject));
  const ids = [subject, ...related].flatMap((it) => it.keys);
  const mutes = mutesIn(proposals, wishes, harness).filter(({ id }) => ids.includes(id));
  return sortBy(mutes, [({ doneAt }) => doneAt ?? 'never']).at(-1);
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

/** Whether the weakness of a merged or withdrawn pull request has come back since. */
export function hasReturned(old: Proposal, { standings, weaknesses, harness }: Decided): boolean {
  const count = old.withdrawal
    ? countSourcesSince(occurrencesAbout(old, weaknesses), old.withdrawal.at)
    : (standings.get(old.branch)?.recurrences ?? 0);
  return count >= harness.settings.threshold;
}

export function isDismissed({ keys }: Keyed, { dismissed }: Harness): boolean {
  return dismissed.some(({ id, doneAt }) => !doneAt && keys.includes(id));
}

/** The file's new text, by its path. It holds nobody's words. With `doneAt`, the weakness may come back. */
export function withDismissal(it: Weakness, harness: Harness, doneAt?: string): Texts {
  const entry = { ...it.identity, title: clip(it.identity.title, 300), doneAt };
  const dismissed = [...harness.dismissed.filter(({ id }) => !it.keys.includes(id)), entry];
  const text = JSON.stringify({ dismissed }, (_name, value: unknown) => value ?? undefined, 2);
  return new Map([[DISMISSED_PATH, `${text}\n`]]);
}
