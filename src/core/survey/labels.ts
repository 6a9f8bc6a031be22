import { z } from 'zod';
import { numbered } from '../base/text.ts';
import { hasLabelled, type Topic } from '../causes/topics.ts';
import { type Model, tagged } from '../model.ts';
import type { Message } from '../sessions/messages.ts';
import { inParts, type Item, messageItems } from './casebook.ts';
import { marked } from './topics.ts';

const answerSchema = z.object({
  labels: z.array(z.object({ weakness: z.number(), messages: z.array(z.number()) })),
});

/** In `labelledTo`: the model will never answer for this session, so it counts for no effect. */
const GIVEN_UP = -1;

type Batch = (Item & { messages: Message[] })[];

/** The messages that have yet to be checked against some topic, as one list for each request. */
export function unlabelled(watched: Topic[], messages: Message[]): Batch[] {
  const fresh = messages.filter((it) =>
    watched.some(
      (topic) => !hasLabelled(topic, [it]) && topic.labelledTo[it.session.id] !== GIVEN_UP,
    ),
  );
  // Each is its own item, because the same words can be a correction in one place and not in another.
  return inParts(fresh.flatMap((it) => messageItems([it])));
}

/**
 * Checks each message of a batch against each watched topic. A survey only cites examples, and an
 * effect needs every hit, found in the same way before and after the change.
 */
export async function labelled(watched: Topic[], batch: Batch, model: Model): Promise<Topic[]> {
  const input = [
    tagged('known', numbered(watched.map(({ title }) => title))),
    tagged('messages', numbered(batch.map(({ text }) => text.replace(/^\[.*?\] /, '')))),
  ].join('\n');
  const { labels } = await model({ job: 'label', input, answer: answerSchema });
  return watched.map((topic, index) => {
    const numbers = labels.flatMap((it) => (it.weakness === index + 1 ? it.messages : []));
    const hits = numbers.flatMap((number) => batch[number - 1]?.messages ?? []);
    const labelledTo = { ...topic.labelledTo };
    for (const { session, line } of batch.flatMap(({ messages }) => messages))
      if (labelledTo[session.id] !== GIVEN_UP)
        labelledTo[session.id] = Math.max(line, labelledTo[session.id] ?? 0);
    return { ...marked(topic, hits, true), labelledTo };
  });
}

export function givenUp(watched: Topic[], batch: Batch): Topic[] {
  const ids = batch.flatMap(({ messages }) => messages.map(({ session }) => session.id));
  const lost = Object.fromEntries(ids.map((id) => [id, GIVEN_UP]));
  return watched.map((topic) => ({ ...topic, labelledTo: { ...topic.labelledTo, ...lost } }));
}
