import { findKey, pick, sortBy } from 'es-toolkit';
import { clip } from '../base/text.ts';
import { type Keyed, sharesKey } from '../ledger/identity.ts';
import type { Weakness } from '../ledger/weakness.ts';
import { hasReturned, isSilenced, muteOn } from '../proposals/decisions.ts';
import type { Row } from '../proposals/memory.ts';
import type { Decided } from '../proposals/overview.ts';
import { isDeclined, isUnfinished, type Proposal, removalKey } from '../proposals/proposal.ts';
import { sourceNoun } from '../record/occurrence.ts';
import { titleOf } from './pull-request.ts';

/** The states, in groups by what they ask of a reader, in the order of display. A weakness has exactly one. */
const STATES = {
  change: ['proposed', 'ready'],
  person: ['came back', 'for a person'],
  decided: ['observing', 'merged', 'better', 'fixed', 'removed', 'declined', 'withdrawn'],
  waiting: ['waiting', 'covered', 'stopped'],
  hidden: ['muted', 'done'],
  routine: ['routine'],
} as const;
type Group = keyof typeof STATES;
type State = (typeof STATES)[Group][number];

const NOT_HELD = 'Find out why the repair did not hold, starting with the newest evidence.';

/** `weakness` is absent where none of its evidence is at hand. */
type Known = Keyed & Row & { id: string; title: string; weakness?: Weakness };

/** One weakness, as every view shows it. */
export type Item = Omit<Known, 'state'> & {
  state: State;
  group: Group;
  /** Of its latest pull request. */
  number?: number;
  /** What it has come back after, such as "#12". */
  cameBackAfter?: string;
};

/** Every weakness with its one state, best first. All views are made from this. */
export function accountOf(facts: Decided): Item[] {
  const all = new Map<string, Known>();
  for (const weakness of facts.weaknesses) {
    const { id, title, keys } = weakness;
    all.set(id, { id, title, keys, weakness, ...rowOf(weakness) });
  }
  for (const { id, title, row } of facts.carried ?? []) {
    const { keys = [id], weakness } = all.get(id) ?? {};
    all.set(id, { id, title, keys, weakness, ...row });
  }
  // A pull request stays in view after its weakness has stopped recurring.
  for (const { weakness, keys, exposure, number } of facts.proposals) {
    const listed = [...all.values()].filter(({ state }) => state !== 'routine');
    if (!exposure || !number || listed.some((it) => sharesKey(it, { keys }))) continue;
    const { id, title } = weakness;
    const counts = all.get(id) ?? { sources: 0, sessionsSince: 0 };
    all.set(id, { ...counts, id, title, keys, state: 'waiting', next: '' });
  }
  const items = [...all.values()].map((it) => itemOf(it, facts));
  // Machines that share a dashboard rank differently, but can agree on counts.
  const ranked = facts.isStateless ? sortBy(items, [(it) => -it.sources, 'id']) : items;
  const place = ({ group }: Item): number => Object.keys(STATES).indexOf(group);
  return sortBy(ranked, [place, ({ state }) => Number(state !== 'proposed')]);
}

export function rowOf(weakness: Weakness): Row {
  const { occurrences, state } = weakness;
  const shown = state === 'slight' || state === 'no fix' ? 'waiting' : state;
  return {
    ...pick(weakness, ['sources', 'lastSeen', 'sessionsSince']),
    times: occurrences.length,
    noun: sourceNoun(occurrences),
    state: shown === 'no room' ? 'for a person' : shown,
    next: weakness.change ? titleOf(weakness.change) : clip(weakness.reason, 500),
  };
}

/** People's decisions go before the judge's verdict. */
function itemOf(it: Known, facts: Decided): Item {
  const proposal = facts.proposals.findLast((old) => old.number && sharesKey(old, it));
  const groupOf = (state: State): Group =>
    findKey(STATES, (all: readonly State[]) => all.includes(state)) ?? 'waiting';
  const own = { ...it, number: proposal?.number };
  const as = (state: State, next = ''): Item => ({ ...own, state, group: groupOf(state), next });
  const backAfter = (cameBackAfter: string): Item => ({
    ...as('came back', groupOf(it.state) === 'waiting' ? NOT_HELD : it.next),
    group: it.state === 'ready' ? 'change' : 'person',
    cameBackAfter,
  });
  const doneAt = muteOn(it, facts)?.doneAt;
  if (isSilenced(it, facts)) return as(doneAt ? 'done' : 'muted');
  if (it.state === 'routine') return as('routine', it.next);
  if (doneAt) return backAfter(`it was marked done on ${doneAt.slice(0, 10)}`);
  const isCompressing = (it: Proposal): boolean =>
    it.state === 'open' && it.change.edit.kind === 'compress';
  const isGettingRoom = it.weakness?.state === 'no room' && facts.proposals.some(isCompressing);
  if (!proposal) return as(isGettingRoom ? 'waiting' : it.state, it.next);
  if (isUnfinished(proposal)) {
    const { title, follows } = proposal;
    return { ...as('proposed', title), cameBackAfter: follows && `#${follows.number}` };
  }
  const state = stateAfter(proposal, facts);
  // A mistake that has only become rarer still recurs, and a rule that observes stops nothing.
  if (state === 'better' || state === 'observing' || !hasReturned(proposal, facts))
    return as(state);
  const wasOver = !proposal.withdrawal || proposal.withdrawal.isFixed;
  return wasOver ? backAfter(`#${proposal.number}`) : as(it.state, it.next);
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
