import { uniq } from 'es-toolkit';
import { z } from 'zod';
import { groupBy, type NonEmpty } from '../base/lists.ts';
import { numbered, plural, shortHash } from '../base/text.ts';
import { vetted } from '../gate/vouching.ts';
import { type Candidate, counted, type Ledger, markOf } from '../ledger/entry.ts';
import { hashOf } from '../ledger/identity.ts';
import { type Model, ModelError, orModelError, tagged } from '../model.ts';
import {
  countSources,
  type MessageOccurrence,
  type Occurrence,
  sourceNoun,
} from '../record/occurrence.ts';
import { occurrenceAt, type WorkRecord } from '../record/record.ts';
import type { Recurring } from '../record/recurring.ts';
import { digestOf } from '../record/story.ts';
import { signSchema } from '../signs.ts';
import type { Asking, Grounds } from './grounds.ts';
import { examplesOf, occurrenceAsText, overviewOf } from './wording.ts';

/** Characters in one request. */
const ROOM = { failures: 90_000, messages: 160_000 };
const MOST_PARTS = 6;
export const UNTITLED = 'A mistake that the model described in words that I cannot show';

const named = { title: z.string(), terms: z.array(z.string()).default([]) };
const failuresSchema = z.object({
  causes: z.array(z.object({ ...named, signs: z.array(signSchema), cure: z.string().nullish() })),
});
const messagesSchema = z.object({
  habits: z.array(z.object({ ...named, items: z.array(z.number()) })),
});

/** `items` are what a request's numbers stand for. */
export type SurveyRequest = { input: string } & (
  { job: 'failures' } | { job: 'messages'; itemAt: (number: number) => Occurrence[] }
);

/** The record in as few requests as it fits in. They depend on nothing else, so a kept answer serves until there is news. */
export function surveyRequests(
  { record, isOneSession }: Grounds,
  counts: Recurring[],
  remark?: string,
): { requests: SurveyRequest[]; leftOut?: string } {
  const overview = overviewOf(record);
  const blocks = counts
    .filter(({ occurrences }) => isOneSession || countSources(occurrences) > 1)
    .map((it) => failuresAsText(it, record));
  const [shown = []] = inParts(blocks, ROOM.failures, (it) => it);
  const requests: SurveyRequest[] = [];
  if (shown.length > 0)
    requests.push({
      job: 'failures',
      input: `${overview}\n${tagged('failures', shown.join('\n'))}`,
    });
  if (isOneSession) return { requests: [...requests, ...storyRequests(record, remark)] };

  const items = messageItems(record);
  const parts = inParts(items.toReversed(), ROOM.messages, ({ text }) => text)
    .slice(0, MOST_PARTS)
    .reverse();
  for (const part of parts.map((it) => it.toReversed())) {
    const input = `${overview}\n${tagged('messages', numbered(part.map(({ text }) => text)))}`;
    requests.push({ job: 'messages', input, itemAt: (number) => part[number - 1]?.messages ?? [] });
  }
  const gaps = [
    [blocks.length - shown.length, 'rare failure'],
    [items.length - parts.flat().length, 'older message'],
  ] as const;
  const leftOut = gaps.flatMap(([count, noun]) => (count > 0 ? plural(count, noun) : []));
  return {
    requests,
    leftOut:
      leftOut.length > 0 ? `Left out for lack of room: ${leftOut.join(' and ')}.` : undefined,
  };
}

export function failuresAsText({ occurrences }: Recurring, record: WorkRecord): string {
  const sources = countSources(occurrences);
  const examples = examplesOf(occurrences, sources > 4 ? 3 : 2).map(
    (it) =>
      `  ${occurrenceAsText(it, record, 200, it.kind === 'call' && it.call.kind !== 'shell' ? 1 : 2)}`,
  );
  return [
    `${plural(occurrences.length, 'time')} in ${plural(sources, sourceNoun(occurrences))}:`,
    ...examples,
  ].join('\n');
}

/** Messages with the same text are one item. */
export function messageItems(
  record: WorkRecord,
): { text: string; messages: NonEmpty<MessageOccurrence> }[] {
  return [...groupBy(record.messages, ({ quote }) => quote.toLowerCase()).values()].map((same) => {
    const again =
      same.length > 1 ? ` (${same.length} times in ${plural(countSources(same), 'session')})` : '';
    return { messages: same, text: occurrenceAsText(same[0], record, 400, 0) + again };
  });
}

/** One session is read as a story, in which a false claim of success shows too. Its items are its lines. */
function storyRequests(record: WorkRecord, remark?: string): SurveyRequest[] {
  const rating = remark ? `\n${tagged('remark', remark)}` : '';
  const parts = record.sessions.flatMap(({ id, events }) =>
    digestOf(events).map(({ text }) => ({ id, text })),
  );
  return parts.slice(0, MOST_PARTS).map(({ id, text }) => ({
    job: 'messages',
    input: tagged('session', text) + rating,
    itemAt: (line) => [occurrenceAt(record, id, line) ?? []].flat(),
  }));
}

export function inParts<T>(items: T[], room: number, textOf: (item: T) => string): T[][] {
  const parts: T[][] = [];
  let left = 0;
  for (const item of items) {
    const { length } = textOf(item);
    if (length > left) [parts[parts.length], left] = [[], room];
    parts.at(-1)?.push(item);
    left -= length;
  }
  return parts;
}

export function basisOfSurvey(requests: SurveyRequest[], { name = '' }: Asking): string {
  return shortHash([name, ...requests.map(({ input }) => input)].join('\n'));
}

/** Asks what recurs. The requests run side by side, and one that fails cancels no other. */
export async function survey(
  grounds: Grounds,
  counts: Recurring[],
  asking: Asking,
  last: Ledger['surveyed'],
): Promise<{ candidates: Candidate[]; errors: ModelError[]; surveyed: Ledger['surveyed'] }> {
  const { record, harness } = grounds;
  const { requests, leftOut } = surveyRequests(grounds, counts, asking.remark);
  const results = await Promise.all(
    requests.map((it) => orModelError(candidatesIn(it, asking.model))),
  );
  const candidates = results
    .flatMap((it) => (it instanceof ModelError ? [] : it))
    .flatMap((it) => {
      const { occurrences } = counted(it, record);
      const title = vetted(it.title, 200, { record, harness, occurrences }) || UNTITLED;
      return occurrences.length > 0 ? { ...it, title } : [];
    });
  const lastLines = [...groupBy(record.messages, ({ session }) => session.id)].map(([id, own]) => [
    id,
    own.at(-1)?.line ?? 0,
  ]);
  const surveyed = {
    at: asking.now.toISOString(),
    basis: basisOfSurvey(requests, asking),
    counts: Object.fromEntries(
      counts.map((it) => [hashOf(it.pattern), countSources(it.occurrences)]),
    ),
    readTo: Object.fromEntries(lastLines) as Record<string, number>,
    leftOut,
  };
  // What a failed request held is still unread.
  const failed = requests.filter((_it, index) => results[index] instanceof ModelError);
  if (failed.some(({ job }) => job === 'failures')) surveyed.counts = last?.counts ?? {};
  if (failed.some(({ job }) => job === 'messages')) surveyed.readTo = last?.readTo ?? {};
  return { candidates, errors: results.filter((it) => it instanceof ModelError), surveyed };
}

async function candidatesIn(request: SurveyRequest, model: Model): Promise<Candidate[]> {
  const { job, input } = request;
  if (request.job === 'failures') {
    const { causes } = await model({ job, input, answer: failuresSchema });
    return causes.map((it) => ({ ...it, by: 'model', marks: [], cure: it.cure || undefined }));
  }
  const { habits } = await model({ job, input, answer: messagesSchema });
  return habits.map(({ items, ...it }) => ({
    ...it,
    by: 'model',
    signs: [],
    marks: uniq(items).flatMap(request.itemAt).map(markOf),
  }));
}
