import type { Analysis } from '../analyse.ts';
import { compareText, groupBy, type NonEmpty, unique, uniqueBy } from '../base/lists.ts';
import { plural } from '../base/text.ts';
import { type Group } from '../causes/groups.ts';
import { failuresAmong, type Finding } from '../findings/finding.ts';
import { tagged } from '../model.ts';
import type { Weakness } from '../remedy/weakness.ts';
import type { Message } from '../sessions/messages.ts';
import { dayOf, findingAsText, messageAsText } from './entries.ts';

/** Characters in one request, beside the harness: about 45,000 tokens. */
const PART_LENGTH = 160_000;
const MOST_PARTS = 6;
const GROUPS_LENGTH = 30_000;
const ROOM = { message: 480, finding: 140 };

/** What the model cites by number: a group of failures, or messages that all say the same. */
export type Item = { text: string } & (
  { group: Group; hasFix: boolean } | { messages: NonEmpty<Message> }
);

/** A repository's evidence in as few requests as it fits in. */
export type Casebook = { parts: Item[][]; leftOut?: string };

export function casebookOf({ groups, drafts, messages }: Analysis): Casebook {
  const groupItems = groups
    .flatMap(
      (group) =>
        groupItem(
          group,
          drafts.find(({ id }) => id === group.id),
        ) ?? [],
    )
    .sort((a, b) => b.group.sources - a.group.sources || compareText(a.group.id, b.group.id));
  const shownGroups = within(groupItems, GROUPS_LENGTH);
  const all = messageItems(messages);
  // Each part but the last can fall short of its length by one item.
  const room = MOST_PARTS * (PART_LENGTH - 2 * ROOM.message) - lengthOf(shownGroups);
  const newest = within(all.toReversed(), room).reverse();
  const fitsOne = lengthOf([...shownGroups, ...newest]) <= PART_LENGTH;
  const gaps = [
    [groupItems.length - shownGroups.length, 'rare group'],
    [all.length - newest.length, 'older message'],
  ] as const;
  const leftOut = gaps.flatMap(([count, noun]) => (count > 0 ? plural(count, noun) : []));
  return {
    parts: inParts([...shownGroups, ...(fitsOne ? newest : byTellingWord(newest))]),
    leftOut:
      leftOut.length > 0 ? `Left out for lack of room: ${leftOut.join(' and ')}.` : undefined,
  };
}

/** The numbered items of one part. */
export function partAsText(items: Item[], leftOut?: string): string {
  const lines = (kind: 'group' | 'messages'): string =>
    items.flatMap((item, index) => (kind in item ? `${index + 1}. ${item.text}` : [])).join('\n');
  return [tagged('groups', lines('group')), tagged('messages', lines('messages')), leftOut ?? '']
    .join('\n')
    .trim();
}

/** Messages with the same text are one item. Sessions are numbered in the order of time. */
export function messageItems(messages: Message[]): (Item & { messages: Message[] })[] {
  const roots = unique(messages.map(({ session }) => session.rootId));
  const numbers = new Map(roots.map((id, index) => [id, index + 1]));
  return [...groupBy(messages, ({ text }) => text.toLowerCase()).values()].map((same) => {
    const [first, last] = [same[0], same.at(-1)];
    const sessions = unique(same.map(({ session }) => session.rootId)).length;
    const again =
      same.length > 1
        ? `, ${same.length} times in ${plural(sessions, 'session')} up to ${dayOf(last?.event.at)}`
        : '';
    const place = `s${numbers.get(first.session.rootId)} ${dayOf(first.event.at)}${again}`;
    return { messages: same, text: `[${place}] ${messageAsText(first, ROOM.message)}` };
  });
}

export function inParts<T extends Item>(items: T[]): T[][] {
  const parts: T[][] = [];
  for (let start = 0; start < items.length; start += parts.at(-1)?.length ?? 1)
    parts.push(within(items.slice(start), PART_LENGTH));
  return parts;
}

/** Nothing for a group of messages alone, or for what is plainly part of any agent's work. */
function groupItem(group: Group, draft?: Weakness): (Item & { group: Group }) | undefined {
  const findings = group.findings.filter(({ foundBy }) => foundBy !== 'message');
  const sources = unique(findings.map(({ session }) => session.rootId)).length;
  if (findings.every((it) => isPadding(it, sources))) return undefined;
  const clearest = findings.toSorted((a, b) => Number(hasRecovery(b)) - Number(hasRecovery(a)));
  const examples = uniqueBy(clearest, ({ quote }) => quote).slice(0, sources > 2 ? 2 : 1);
  const days = unique([findings[0], findings.at(-1)].map((it) => dayOf(it?.at))).join(' to ');
  const drafted = draft?.change ? ` Code has a fix: ${draft.change.headline}.` : '';
  const lines = examples.map((it) => findingAsText(it, ROOM.finding));
  return {
    group,
    hasFix: Boolean(draft?.change),
    text: `[${plural(sources, 'session')}, ${days}]${drafted} ${lines.join('\n   ')}`,
  };
}

function isPadding(finding: Finding, sources: number): boolean {
  const routine = failuresAmong([finding])[0]?.routine;
  return routine !== undefined && (sources < 2 || routine === 'search' || routine === 'file tool');
}

function hasRecovery(finding: Finding): boolean {
  return finding.foundBy === 'failure' && finding.differences.length > 0;
}

/**
 * Puts messages that share a telling word next to each other, so that they end up in one part.
 * A word is telling if it recurs and is not among the commonest, in whatever language.
 */
function byTellingWord<T extends { messages: Message[] }>(items: T[]): T[] {
  const segmenter = new Intl.Segmenter('en', { granularity: 'word' });
  const words = items.map(({ messages }) => {
    const text = messages[0]?.text.slice(0, ROOM.message).toLowerCase() ?? '';
    return unique([...segmenter.segment(text)].flatMap((it) => (it.isWordLike ? it.segment : [])));
  });
  const uses = groupBy(words.flat(), (word) => word);
  const count = (word: string): number => uses.get(word)?.length ?? 0;
  const telling = words.map(
    (own) =>
      own
        .filter((word) => count(word) > 1 && count(word) <= items.length / 50)
        .sort((a, b) => count(b) - count(a) || compareText(a, b))[0] ?? '',
  );
  return items
    .map((item, index) => ({ item, word: telling[index] ?? '' }))
    .sort((a, b) => compareText(a.word, b.word))
    .map(({ item }) => item);
}

/** The first items, as many as fit in a length. */
function within<T extends Item>(items: T[], length: number): T[] {
  let left = length;
  return items.filter(({ text }) => (left -= text.length) >= 0);
}

function lengthOf(items: Item[]): number {
  return items.reduce((sum, { text }) => sum + text.length, 0);
}
