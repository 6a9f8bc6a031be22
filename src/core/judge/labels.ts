import { z } from 'zod';
import { numbered } from '../base/text.ts';
import { counted, type Counted, type Entry, idsOf, joinedMarks, markOf } from '../ledger/entry.ts';
import { type Model, ModelError, orModelError, tagged } from '../model.ts';
import type { Grounds } from './grounds.ts';
import { inParts, ROOM } from './survey.ts';
import { messageAsText } from './wording.ts';

/** In `labelledTo`: the model will never answer for this session, so it counts for no effect. */
const GIVEN_UP = -1;

const label = z.object({ weakness: z.number(), messages: z.array(z.number()) });
const answerSchema = z.object({ labels: z.array(label) });

type Said = { session: { id: string }; line: number };

/** Whether every one of some messages has been checked against a weakness. */
export function hasLabelled({ labelledTo }: Pick<Entry, 'labelledTo'>, all: Said[]): boolean {
  return Boolean(labelledTo && all.every((it) => it.line <= (labelledTo[it.session.id] ?? 0)));
}

/**
 * Checks each new message against each weakness whose merged change only messages can measure. A
 * survey only cites examples, and an effect needs every hit, found alike before and after.
 */
export async function labelled(all: Counted[], grounds: Grounds, model: Model): Promise<Counted[]> {
  const { record, decisions = [] } = grounds;
  const watched = all
    .filter((it) => decisions.some(({ id, isWatched }) => isWatched && idsOf(it).includes(id)))
    .map((it) => ({ ...it, labelledTo: { ...it.labelledTo } }));
  const isFresh = (said: Said): boolean =>
    watched.some((it) => !hasLabelled(it, [said]) && it.labelledTo[said.session.id] !== GIVEN_UP);
  const fresh = record.messages.filter(isFresh);
  const textOf = (it: (typeof fresh)[0]): string => messageAsText(it, 480);
  const known = tagged('known', numbered(watched.map(({ title }) => title)));
  for (const batch of inParts(fresh, ROOM.messages, textOf)) {
    const input = `${known}\n${tagged('messages', numbered(batch.map(textOf)))}`;
    const answer = await orModelError(model({ job: 'label', input, answer: answerSchema }));
    const hasFailed = answer instanceof ModelError;
    // A session counts as labelled up to a line, so the later batches wait for this one.
    if (hasFailed && answer.isTemporary) break;
    for (const { weakness, messages } of hasFailed ? [] : answer.labels) {
      const it = watched[weakness - 1];
      const hits = messages.flatMap((number) => batch[number - 1] ?? []);
      const marks = hits.map((hit) => ({ ...markOf(hit), isLabelled: true }));
      if (it) it.marks = joinedMarks([it, { marks }]);
    }
    for (const { labelledTo } of watched)
      for (const { session, line } of batch) {
        const last = labelledTo[session.id] ?? 0;
        labelledTo[session.id] = hasFailed || last === GIVEN_UP ? GIVEN_UP : Math.max(line, last);
      }
  }
  const byId = new Map(watched.map((it) => [it.id, counted(it, record)]));
  return all.map((it) => byId.get(it.id) ?? it);
}
