import { z } from 'zod';
import { unique, uniqueBy } from '../base/lists.ts';
import { shortHash } from '../base/text.ts';
import type { Group } from '../causes/groups.ts';
import { sharesCause } from '../causes/identity.ts';
import type { Mark, Topic } from '../causes/topics.ts';
import { originOf } from '../findings/finding.ts';
import { type Model, tagged } from '../model.ts';
import { keyAt, type Message } from '../sessions/messages.ts';
import { type Item, partAsText } from './casebook.ts';
import type { Known } from './record.ts';

const answerSchema = z.object({
  weaknesses: z.array(
    z.object({ title: z.string(), existing: z.string().nullable(), items: z.array(z.number()) }),
  ),
});

type Request = {
  harness: string;
  items: Item[];
  leftOut?: string;
  known: Known[];
  /** Makes a title of the model's safe to store and to show. */
  vetted: (title: string) => string;
};

/** Asks which items are one weakness, and adds the answer to the topics. Nothing is ever taken away. */
export async function surveyed(topics: Topic[], request: Request, model: Model): Promise<Topic[]> {
  const { harness, items, leftOut, known, vetted } = request;
  const listed = knownWith(topics, known);
  const input = `${knownAsText(listed)}\n${partAsText(items, leftOut)}`;
  const answer = await model({ job: 'survey', prefix: harness, input, answer: answerSchema });

  let result = topics;
  for (const { existing, items: numbers, title: worded } of answer.weaknesses) {
    const cited = unique(numbers).flatMap((number) => items[number - 1] ?? []);
    const old = listed.find(({ id }) => id === existing);
    const title = old?.title ?? vetted(worded);
    if (cited.length === 0 || !title) continue;
    const cause = `topic ${shortHash(title.toLowerCase(), 16)}`;
    const topic = topicFor(old ?? { title, causes: [cause] }, result);
    // One wrong number must not bury code's own fix under a weakness that people have decided about.
    const groups = joinable(
      known.some(({ id }) => id === existing)
        ? cited.filter((it) => !('group' in it && it.hasFix))
        : cited,
    );
    const messages = cited.flatMap((it) => ('messages' in it ? it.messages : []));
    const causes = unique([...topic.causes, ...groups.flatMap((it) => it.causes)]);
    result = withTopic(result, { ...marked(topic, messages, false), causes });
  }
  return result;
}

function knownAsText(listed: Listed[]): string {
  const lines = listed.map(({ id, state, title }) => `${id} (${state}): ${title}`);
  return tagged('known', lines.join('\n') || 'None yet.');
}

type Listed = Pick<Known, 'id' | 'title' | 'causes'> & { state: string };

/** What people have decided about, and then the other topics. */
function knownWith(topics: Topic[], known: Known[]): Listed[] {
  const undecided = topics
    .map(({ cause, title }) => ({
      id: shortHash(cause),
      title,
      causes: [cause],
      state: 'seen before',
    }))
    .filter((topic) => !known.some((it) => it.title && sharesCause(it, topic)));
  return [...known.filter(({ title }) => title), ...undecided];
}

/** The topic that stands for a weakness, or a new one. */
export function topicFor(
  { title, causes }: Pick<Known, 'title' | 'causes'>,
  topics: Topic[],
): Topic {
  const [first = ''] = causes;
  const cause = first.startsWith('topic ') ? first : `topic ${shortHash(first, 16)}`;
  const fresh = { cause, title, causes, marks: [], labelledTo: {} };
  return topics.find((it) => it.cause === cause || causes.includes(it.cause)) ?? fresh;
}

export function withTopic(topics: Topic[], topic: Topic): Topic[] {
  const isNew = !topics.some(({ cause }) => cause === topic.cause);
  return isNew ? [...topics, topic] : topics.map((it) => (it.cause === topic.cause ? topic : it));
}

export function marked(topic: Topic, messages: Message[], isLabelled: boolean): Topic {
  const marks = messages.map(({ session, line, event }): Mark => ({
    session: originOf(session),
    line,
    at: event.at,
    isLabelled,
  }));
  const labelledFirst = isLabelled ? [...marks, ...topic.marks] : [...topic.marks, ...marks];
  return { ...topic, marks: uniqueBy(labelledFirst, keyAt) };
}

/** A group for which code has a fix takes no other group, which could only blur that fix. */
function joinable(cited: Item[]): Group[] {
  const all = cited.filter((it) => 'group' in it).sort((a, b) => b.group.sources - a.group.sources);
  const fixed = all.find(({ hasFix }) => hasFix);
  return (fixed ? [fixed] : all).map(({ group }) => group);
}
