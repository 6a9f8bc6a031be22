import { bullets, paragraphs, section, sentences } from '../base/layout.ts';
import { clip, plural } from '../base/text.ts';
import type { Item } from './account.ts';
import { code, sentence } from './quoting.ts';
import { lastSeenInWords } from './time.ts';

/** In each group. */
export const LISTED = 25;
const WAITING_FOLD = /^<details id="waiting"><summary>(.*)<\/summary>$([^]*?)^<\/details>$/m;

/** The one way to show a weakness: its title, id and state, its counts, and what happens next. */
export function itemText(item: Item, lineBreak = ' '): string {
  const { id, title, state, number, next, cameBackAfter } = item;
  const standing = [code(id), state, number && `#${number}`].filter(Boolean).join(', ');
  const facts = sentences(
    countInWords(item),
    cameBackAfter && `It has come back since ${cameBackAfter}.`,
    next && sentence(next),
  );
  return `**${sentence(clip(title, 300))}** (${standing})${facts && lineBreak}${facts}`;
}

/** "4 times in 3 sessions, last on 2026-03-01, 2 sessions ago." Empty for what no session shows. */
function countInWords(item: Item): string {
  const { sources, times = sources, noun = 'session' } = item;
  const seen = lastSeenInWords(item);
  const count = `${plural(times, 'time')} in ${plural(sources, noun)}`;
  return sources > 0 ? `${count}${seen && `, last on ${seen}`}.` : '';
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
  function listOf(group: Item['group'], first: string[] = []): string {
    const items = inGroup(account, group);
    return bullets([
      ...first,
      ...items
        .slice(0, LISTED)
        .map((it) => [itemText(it, '\n  '), ...(under?.(it) ?? [])].join('\n  - ')),
      items.length > LISTED && `And ${items.length - LISTED} more.`,
    ]);
  }
  const waits = inGroup(account, 'waiting');
  const [commonest] = waits.toSorted((a, b) => b.sources - a.sources);
  const spread = plural(commonest?.sources ?? 0, commonest?.noun ?? 'session');
  const line =
    waits.length === 1
      ? `1 weakness only waits, seen in ${spread}`
      : `${waits.length} weaknesses only wait, the commonest seen in ${spread}`;
  const fold = `<details id="waiting"><summary>${line}</summary>\n\n${listOf('waiting')}\n\n</details>`;
  const hidden = (['muted', 'done'] as const).flatMap((state) => {
    const count = inGroup(account, 'hidden').filter((it) => it.state === state).length;
    return count > 0 ? `${count} ${state === 'done' ? 'done' : 'muted or dismissed'}` : [];
  });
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
  const { id, title, state, sources, lastSeen = null, sessionsSince, next, number = null } = item;
  return {
    id,
    title,
    state,
    sessions: sources,
    lastSeen,
    sessionsSince,
    next,
    pullRequest: number,
  };
}
