import { z } from 'zod';
import { numbered } from '../base/text.ts';
import { counted, type Counted, type Entry, idsOf, joinedMarks, markOf } from '../ledger/entry.ts';
import { type Model, ModelError, orModelError, tagged } from '../model.ts';
import type { Grounds } from './grounds.ts';
import { inParts } from './survey.ts';
import { messageAsText } from './wording.ts';

const PART_LENGTH = 160_000;
/** In `labelledTo`: the model will never answer for this session, so it counts for no effect. */
const GIVEN_UP = -1;

const answerSchema = z.object({
  labels: z.array(z.object({ weakness: z.number(), messages: z.array(z.number()) })),
});

/** Whether every one of some messages has been checked against a weakness. */
export function hasLabelled(
  { labelledTo }: Pick<Entry, 'labelledTo'>,
  messages: { session: { id: string }; line: number }[],
): boolean {
  return (
    Boolean(labelledTo) &&
    messages.every(({ session, line }) => line <= (labelledTo?.[session.id] ?? 0))
  );
}

/**
 * Checks each new message against each weakness whose merged change only messages can measure. A
 * survey only cites examples, and an effect needs every hit, found alike before and after.
 */
export async function labelled(
  all: Counted[],
  { record, decisions = [] }: Grounds,
  model: Model,
  errors: ModelError[],
): Promise<Counted[]> {
  const ids = decisions.filter(({ isWatched }) => isWatched).map(({ id }) => id);
  const watched = all
    .filter((it) => idsOf(it).some((id) => ids.includes(id)))
    .map((it) => ({ ...it, labelledTo: { ...it.labelledTo } }));
  const fresh = record.messages.filter((message) =>
    watched.some(
      (it) => !hasLabelled(it, [message]) && it.labelledTo[message.session.id] !== GIVEN_UP,
    ),
  );
  for (const batch of inParts(fresh, PART_LENGTH, (it) => messageAsText(it, 480))) {
    const input = [
      tagged('known', numbered(watched.map(({ title }) => title))),
      tagged('messages', numbered(batch.map((it) => messageAsText(it, 480)))),
    ].join('\n');
    const answer = await orModelError(model({ job: 'label', input, answer: answerSchema }));
    const hasFailed = answer instanceof ModelError;
    if (hasFailed) errors.push(answer);
    // A session counts as labelled up to a line, so the later batches wait for this one.
    if (hasFailed && answer.isTemporary) break;
    for (const [index, it] of watched.entries()) {
      const numbers = hasFailed
        ? []
        : answer.labels.flatMap((own) => (own.weakness === index + 1 ? own.messages : []));
      const hits = numbers
        .flatMap((number) => batch[number - 1] ?? [])
        .map((hit) => ({ ...markOf(hit), isLabelled: true }));
      it.marks = joinedMarks([it, { marks: hits }]);
      for (const { session, line } of batch)
        if (it.labelledTo[session.id] !== GIVEN_UP)
          it.labelledTo[session.id] = hasFailed
            ? GIVEN_UP
            : Math.max(line, it.labelledTo[session.id] ?? 0);
    }
  }
  return all.map((it) => {
    const own = watched.find(({ id }) => id === it.id);
    return own ? counted(own, record) : it;
  });
}
