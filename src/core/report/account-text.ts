import { bullets, paragraphs, section, sentences } from '../base/layout.ts';
import { clip, plural } from '../base/text.ts';
import type { Item } from './account.ts';
import { code, prose, sentence } from './quoting.ts';
import { lastSeenInWords } from './time.ts';

export const LISTED = 25;

/** The one way to show a weakness: its title, id and state, its counts, and what happens next. */
export function itemText(item: Item): string {
  const { id, title, state, number, next, cameBackAfter } = item;
  const standing = [code(id), state, number && `#${number}`].filter(Boolean).join(', ');
  return sentences(
    `**${sentence(clip(title, 300))}** (${standing})`,
    countInWords(item),
    cameBackAfter && `It has come back since ${cameBackAfter}.`,
    next && (next === item.change ? `Change ${sentence(next)}` : sentence(clip(next, 500))),
  );
}

/** "4 times in 3 sessions, last on 2026-03-01, 2 sessions ago." Empty for what no session shows. */
function countInWords(item: Item): string {
  const { sources, times = 0, noun = 'session' } = item;
  const seen = lastSeenInWords(item);
  const count = `${times > sources ? `${times} times in` : 'In'} ${plural(sources, noun)}`;
  return sources > 0 ? `${count}${seen && `, last on ${prose(seen)}`}.` : '';
}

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
  const entries = (items: Item[]): string[] => [
    ...items.slice(0, LISTED).map((it) => [itemText(it), ...(under?.(it) ?? [])].join('\n  - ')),
    items.length > LISTED ? `And ${items.length - LISTED} more.` : '',
  ];
  const waits = inGroup(account, 'waiting');
  const hidden = (['muted', 'done'] as const).flatMap((state) => {
    const count = account.filter((it) => it.state === state).length;
    return count > 0 ? `${count} ${state}` : [];
  });
  const line =
    waits.length === 1 ? '1 weakness only waits' : `${waits.length} weaknesses only wait`;
  const list = bullets(entries(waits));
  return paragraphs(
    section('Changes', bullets(entries(inGroup(account, 'change')))),
    section('Needs a person', bullets([...needs, ...entries(inGroup(account, 'person'))])),
    section('Decided', bullets(entries(inGroup(account, 'decided')))),
    !waiting && section('Waiting', list),
    list && waiting === 'folded' && `<details><summary>${line}</summary>\n\n${list}\n\n</details>`,
    sentences(
      list &&
        typeof waiting === 'object' &&
        `${line}: ${code(waiting.command)} lists ${waits.length === 1 ? 'it' : 'them'}.`,
      hidden.length > 0 && `Left out: ${hidden.join(', ')}.`,
    ),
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
