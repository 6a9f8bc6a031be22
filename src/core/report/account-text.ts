import { compact, countBy, maxBy } from 'es-toolkit';
import { bullets, paragraphs, section, sentences } from '../base/layout.ts';
import { clip, plural } from '../base/text.ts';
import type { Item } from './account.ts';
import { code, sentence } from './quoting.ts';
import { lastSeenInWords } from './time.ts';

/** The most entries in one list. */
export const LISTED = 25;
const WAITING_FOLD = /^<details id="waiting"><summary>(.*)<\/summary>$([^]*?)^<\/details>$/m;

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

export function inGroup(account: Item[], ...groups: Item['group'][]): Item[] {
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
  const listOf = (group: Item['group'], first: string[] = []): string =>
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
