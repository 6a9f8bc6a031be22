import { compact, countBy, findKey, maxBy, pick, sortBy } from 'es-toolkit';
import { bullets, paragraphs, section, sentences } from '../base/layout.ts';
import { clip, plural } from '../base/text.ts';
import { type Keyed, sharesKey, type Weakness } from '../ledger/weakness.ts';
import { hasReturned, isSilenced, muteOn } from '../proposals/decisions.ts';
import type { Decided } from '../proposals/facts.ts';
import type { Row } from '../proposals/markers.ts';
import { isDeclined, isUnfinished, type Proposal, removalKey } from '../proposals/proposal.ts';
import { sourceNoun } from '../record/occurrence.ts';
import { lastSeenInWords } from './evidence.ts';
import { titleOf } from './pull-request.ts';
import { code, sentence } from './quoting.ts';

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
/** The most entries in one list. */
export const LISTED = 25;
const WAITING_FOLD = /^<details id="waiting"><summary>(.*)<\/summary>$([^]*?)^<\/details>$/m;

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
  for (const it of facts.weaknesses)
    all.set(it.id, { ...pick(it, ['id', 'title', 'keys']), ...rowOf(it), weakness: it });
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

/** The one way to show a weakness: its title, id and state, its counts, and what happens next. */
export function itemText(item: Item, lineBreak = ' '): string {
  const { id, title, state, number, next, cameBackAfter } = item;
  const { sources, times = sources, noun = 'session' } = item;
  const standing = compact([code(id), state, number && `#${number}`]).join(', ');
  const seen = lastSeenInWords(item);
  const facts = sentences(
    sources > 0 &&
      `${plural(times, 'time')} in ${plural(sources, noun)}${seen && `, last on ${seen}`}.`,
    cameBackAfter && `It has come back since ${cameBackAfter}.`,
    next && sentence(next),
  );
  return `**${sentence(clip(title, 300))}** (${standing})${facts && lineBreak}${facts}`;
}

/** As many entries as a list may have, and then a count of the rest. */
export function firstFew<T>(all: T[], textOf: (it: T) => string): string[] {
  const rest = all.length > LISTED ? [`And ${all.length - LISTED} more.`] : [];
  return [...all.slice(0, LISTED).map(textOf), ...rest];
}

/** What to say when there is no change. With no model, one may have gone unnoticed. */
export const NO_CHANGE = {
  full: 'Nothing is worth changing in the harness.',
  partial: "No change is certain, and the model's judgement is missing.",
  none: 'No change is certain.',
};

export function isListed({ group }: Pick<Item, 'group'>): boolean {
  return group !== 'hidden' && group !== 'routine';
}

export function inGroup(account: Item[], ...groups: Group[]): Item[] {
  return account.filter(({ group }) => groups.includes(group));
}

type Layout = {
  /** What else needs a person, in Markdown. */
  needs?: string[];
  /** Lines to put under a weakness, such as its evidence. */
  under?: (item: Item) => string[];
  /** How to list what waits: a command to name, or a fold on GitHub. Absent, it is listed. */
  waiting?: { command: string } | 'folded';
};

/** What to do: changes, then things for a person. What only waits takes one line. */
export function accountText(account: Item[], { needs = [], under, waiting }: Layout = {}): string {
  const entry = (it: Item): string => [itemText(it, '\n  '), ...(under?.(it) ?? [])].join('\n  - ');
  const listOf = (group: Group, first: string[] = []): string =>
    bullets([...first, ...firstFew(inGroup(account, group), entry)]);
  const waits = inGroup(account, 'waiting');
  const widest = maxBy(waits, ({ sources }) => sources);
  const spread = plural(widest?.sources ?? 0, widest?.noun ?? 'session');
  const wait = waits.length === 1 ? 'weakness only waits,' : 'weaknesses only wait, the commonest';
  const line = `${waits.length} ${wait} seen in ${spread}`;
  const fold = `<details id="waiting"><summary>${line}</summary>\n\n${listOf('waiting')}\n\n</details>`;
  const { muted, done } = countBy(inGroup(account, 'hidden'), ({ state }) => state);
  const hidden = compact([muted && `${muted} muted or dismissed`, done && `${done} done`]);
  const text = paragraphs(
    section('Changes', listOf('change')),
    section('Needs a person', listOf('person', needs)),
    section('Decided', listOf('decided')),
    waiting ? waits.length > 0 && fold : section('Waiting', listOf('waiting')),
    hidden.length > 0 && `Left out: ${hidden.join(', ')}.`,
  );
  return typeof waiting === 'object' ? withoutFold(text, waiting.command) : text;
}

/** A terminal has no folds. It names the `command` that lists what waits, or else lists it. */
export function withoutFold(text: string, command?: string): string {
  return text.replace(WAITING_FOLD, (_all, line: string, list: string) =>
    command ? `${line}: see ${code(command)}.` : section('Waiting', list.trim()),
  );
}

/** The `weaknesses` of every view's JSON. */
export function itemAsJson(item: Item): object {
  const { id, title, state, sources: sessions, lastSeen = null, sessionsSince, next } = item;
  const pullRequest = item.number ?? null;
  return { id, title, state, sessions, lastSeen, sessionsSince, next, pullRequest };
}
