import { compareText } from '../base/lists.ts';

import { type Keyed, sharesKey } from '../ledger/identity.ts';
import type { Weakness } from '../ledger/weakness.ts';
import { sourceNoun } from '../record/occurrence.ts';
import type { Decided, Row } from '../proposals/overview.ts';
import { isDeclined, isUnfinished, type Proposal, removalKey } from '../proposals/proposal.ts';
import { hasReturned, isSilenced, muteOn } from '../proposals/states.ts';
import { titleOf } from './pull-request.ts';

/** Each state, and what it asks of a reader. A weakness has exactly one. */
const GROUPS = {
  proposed: 'change',
  ready: 'change',
  'for a person': 'person',
  'came back': 'person',
  observing: 'decided',
  merged: 'decided',
  better: 'decided',
  fixed: 'decided',
  removed: 'decided',
  declined: 'decided',
  withdrawn: 'decided',
  waiting: 'waiting',
  covered: 'waiting',
  stopped: 'waiting',
  muted: 'hidden',
  done: 'hidden',
  routine: 'routine',
} as const;
export type State = keyof typeof GROUPS;

type Known = Keyed & Row & { id: string; title: string; weakness?: Weakness };

/** One weakness, as every view shows it. `weakness` is absent where its evidence is not at hand. */
export type Item = Known & {
  state: State;
  group: (typeof GROUPS)[State];
  /** What happens next, or why nothing does, as plain text. */
  next: string;
  /** The pull request that put it in this state. */
  number?: number;
  /** What it has come back after, such as "it was marked done on 2026-03-01". */
  cameBackAfter?: string;
};

/** Every weakness with its one state, best first. All views are made from this. */
export function accountOf(facts: Decided): Item[] {
  const all = new Map<string, Known>(facts.weaknesses.map((it) => [it.id, knownOf(it)]));
  for (const { id, title, row } of facts.carried ?? [])
    all.set(id, { id, title, keys: all.get(id)?.keys ?? [id], ...row });
  const listed = [...all.values()].filter((it) => it.weakness?.state !== 'routine');
  const items = new Map([...all.values()].map((it) => [it.id, itemOf(it, facts)]));
  // A pull request stays in view after its weakness has stopped recurring.
  for (const { weakness, keys, exposure, number } of facts.proposals) {
    if (!exposure || !number || listed.some((it) => sharesKey(it, { keys }))) continue;
    const known = { sources: 0, sessionsSince: 0, ...all.get(weakness.id), keys };
    const it = { ...known, id: weakness.id, title: weakness.title, weakness: undefined };
    items.set(it.id, itemOf(it, facts));
    listed.push(it);
  }
  const place = ({ group }: Item): number => Object.values(GROUPS).indexOf(group);
  // Changes keep the judge's order, in which they are proposed.
  const weight = ({ group, sources }: Item): number => (group === 'change' ? 0 : sources);
  return [...items.values()].sort(
    (a, b) =>
      place(a) - place(b) ||
      Number(b.state === 'proposed') - Number(a.state === 'proposed') ||
      weight(b) - weight(a) ||
      (a.group === 'change' ? 0 : compareText(a.id, b.id)),
  );
}

function knownOf(weakness: Weakness): Known {
  const { id, title, keys, sources, occurrences, lastSeen, sessionsSince, change } = weakness;
  return {
    id,
    title,
    keys,
    weakness,
    sources,
    times: occurrences.length,
    noun: sourceNoun(occurrences),
    lastSeen,
    sessionsSince,
    tell: weakness.verdict === 'tell' ? weakness.reason : undefined,
    change: change && titleOf(change),
  };
}

function itemOf(it: Known, facts: Decided): Item {
  const { weakness, change, tell } = it;
  const proposal = facts.proposals.findLast((old) => old.number && sharesKey(old, it));
  const as = (state: State, next = '', cameBackAfter?: string): Item => {
    const group = state === 'came back' && change ? 'change' : GROUPS[state];
    return { ...it, state, group, next, number: proposal?.number, cameBackAfter };
  };
  const next = change ?? tell ?? (weakness?.verdict === 'wait' ? weakness.reason : '');
  const own = (): Item => as(weakness?.state === 'routine' ? 'routine' : stateOf(it, facts), next);
  if (weakness?.state === 'routine') return { ...own(), number: undefined };

  const doneAt = muteOn(it, facts)?.doneAt;
  if (isSilenced(it, facts)) return as(doneAt ? 'done' : 'muted');
  if (doneAt && doneAt > (proposal?.at ?? ''))
    return as('came back', next, `it was marked done on ${doneAt.slice(0, 10)}`);
  if (!proposal) return own();
  if (isUnfinished(proposal)) {
    const { follows } = proposal;
    return as('proposed', proposal.title, follows && `#${follows.number}`);
  }
  if (!hasReturned(proposal, facts)) return as(stateAfter(proposal, facts));
  if (proposal.withdrawal && !proposal.withdrawal.isFixed) return own();
  const state = stateAfter(proposal, facts);
  // A mistake that has only become rarer still recurs.
  return state === 'better' || state === 'observing'
    ? as(state)
    : as('came back', next, `#${proposal.number}`);
}

/** With no decision about it. */
function stateOf({ weakness, change, tell }: Known, { proposals }: Decided): State {
  if (change) return 'ready';
  if (weakness?.state === 'covered' || weakness?.state === 'stopped') return weakness.state;
  const isRoomComing =
    weakness?.state === 'no room' &&
    proposals.some((it) => it.state === 'open' && it.change.edit.kind === 'compress');
  return tell && !isRoomComing ? 'for a person' : 'waiting';
}

function stateAfter(proposal: Proposal, { trials, standings, proposals }: Decided): State {
  const { withdrawal, branch, merge } = proposal;
  if (isDeclined(proposal)) return 'declined';
  if (withdrawal) return 'withdrawn';
  if (trials?.some(({ rule }) => rule.id === merge?.observedId)) return 'observing';
  const standing = standings.get(branch);
  const isRemoval = (it: Proposal): unknown => it.merge && it.keys.includes(removalKey(branch));
  if (!standing) return proposals.some(isRemoval) ? 'removed' : 'declined';
  const { outcome } = standing.effect;
  return outcome === 'fixed' || outcome === 'better' ? outcome : 'merged';
}
