import { maxBy } from 'es-toolkit';
import { bullets, paragraphs, section } from '../base/layout.ts';
import { groupBy } from '../base/lists.ts';
import { plural } from '../base/text.ts';
import { countSources, type Occurrence, sourceNoun } from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import { accountText, isListed, type Item, itemAsJson } from '../report/account.ts';
import { citationOf, citing, quotable, type Quotes } from '../report/citations.ts';
import { storyLines } from '../report/evidence.ts';
import { code } from '../report/quoting.ts';
import { basisOf, countIndependent, type History, type Reply } from './history.ts';
import { reviewed } from './review.ts';

const LISTED = 8;

/** The ledger's weaknesses that rest on people's words. Until a model has read those, only what they repeated. */
export async function corrections(unsurveyed: History): Promise<Reply> {
  const { history, sessions, record, items: account } = await reviewed(unsurveyed);
  const { to, ledger } = history;
  const items = account
    .filter(isListed)
    .filter(({ weakness }) => weakness?.occurrences.some(({ speaker }) => speaker === 'person'));
  const repeats = ledger.surveyed ? [] : repeatedIn(record);
  const total = plural(record.messages.length, 'message');
  const none = ledger.surveyed
    ? `**I found no correction that recurs**, in ${total}.`
    : `**It takes a model to tell corrections from other messages.** Of ${total}, I can only list any that people repeated word for word.`;
  const under = ({ weakness }: Item): string[] => [
    ...(weakness?.saidAt ? [`${code(weakness.saidAt)} says so already.`] : []),
    ...(weakness ? storyLines(weakness, to) : []),
  ];
  const text = paragraphs(
    items[0] ? `**People keep correcting ${plural(items.length, 'thing')}**, in ${total}.` : none,
    accountText(items, { under }),
    repeatsText(repeats, citing(to).quotes),
    basisOf(history, sessions, [], { reviews: record.reviews }),
  );
  function asJson(said: Occurrence[], item?: Item): object {
    const [, path, line] = /^(.+):(\d+)$/.exec(item?.weakness?.saidAt ?? '') ?? [];
    const citations = quotable(said.slice(0, 3).map(citationOf), to);
    const rule = path ? { path, line: Number(line) } : null;
    const counts = { times: said.length, sessions: countSources(said) };
    return { ...(item && itemAsJson(item)), ...counts, rule, citations };
  }
  const all = [
    ...items.map((it) => asJson(it.weakness?.occurrences ?? [], it)),
    ...repeats.map((it) => asJson(it)),
  ];
  return { text, data: { sessions: countIndependent(sessions), corrections: all } };
}

/** The same words, typed more than once in answer to an agent's work. The most widespread come first. */
export function repeatedIn({ messages }: WorkRecord): Occurrence[][] {
  const answers = messages.filter(({ before, reply, review }) => before[0] ?? reply ?? review);
  // A fork may copy its parent's messages with new times, so one transcript speaks for each family.
  const withoutCopies = (same: Occurrence[]): Occurrence[] =>
    [...groupBy(same, ({ session }) => session.rootId).values()].flatMap(
      (family) =>
        maxBy([...groupBy(family, (it) => it.session.id).values()], (it) => it.length) ?? [],
    );
  return [...groupBy(answers, ({ quote }) => quote.toLowerCase().replace(/[.!\s]+$/, '')).values()]
    .map(withoutCopies)
    .filter(({ length }) => length > 1)
    .sort((a, b) => countSources(b) - countSources(a) || b.length - a.length)
    .slice(0, LISTED);
}

export function repeatsText(repeats: Occurrence[][], quotes: Quotes): string {
  const lines = repeats.map(
    (said) =>
      `${said.length} times in ${plural(countSources(said), sourceNoun(said))}:${quotes(said.map(citationOf), 2)}`,
  );
  return section('Repeated word for word', bullets(lines));
}
