import { compact, uniq } from 'es-toolkit';
import { z } from 'zod';
import { groupBy } from '../base/lists.ts';
import { numbered, plural, shortHash } from '../base/text.ts';
import { DAY_MS, HOUR_MS } from '../base/time.ts';
import { vetted } from '../gate/vouching.ts';
import type { Candidate, Counted, Entry, Ledger } from '../ledger/ledger.ts';
import { counted, idsOf, joinedMarks, markOf } from '../ledger/ledger.ts';
import { hashOf } from '../ledger/weakness.ts';
import { type Model, ModelError, orModelError, tagged } from '../model.ts';
import { countSources, type Occurrence, sourceNoun } from '../record/occurrence.ts';
import { occurrenceAt, type WorkRecord } from '../record/record.ts';
import type { Recurring } from '../record/recurring.ts';
import { digestOf } from '../record/story.ts';
import { signSchema } from '../signs.ts';
import { countsIn, isRoutine } from './counts.ts';
import type { Asking, Grounds } from './grounds.ts';
import { examplesOf, messageAsText, occurrenceAsText, overviewOf } from './wording.ts';

/** Characters in one request. */
const ROOM = { failures: 90_000, messages: 160_000 };
const MOST_PARTS = 6;
const FEWEST_MESSAGES = 10;
export const UNTITLED = 'A mistake that the model described in words that I cannot show';

const named = z.object({ title: z.string(), terms: z.array(z.string()).default([]) });
const cause = named.extend({ signs: z.array(signSchema), cure: z.string().nullish() });
const failuresSchema = z.object({ causes: z.array(cause) });
const messagesSchema = z.object({ habits: z.array(named.extend({ items: z.array(z.number()) })) });

/** A request about messages has `itemAt`, for what its numbers stand for. The other is about failures. */
type Request = { input: string; itemAt?: (number: number) => Occurrence[] };
type Requests = { requests: Request[]; basis: string; leftOut?: string };
type Found = Pick<Ledger, 'surveyed'> & { candidates: Candidate[] };

/** Whether there is news enough to pay for. A flood of messages pays for a survey each time that they double. */
export function isSurveyDue(grounds: Grounds, ledger: Ledger, asking: Asking): boolean {
  const { surveyed, failure } = ledger;
  if (asking.isAsked)
    return failure !== undefined || surveyRequests(grounds, asking).basis !== surveyed?.basis;
  const { messages } = grounds.record;
  const { threshold } = grounds.harness.settings;
  const unread = messages.filter(({ session, line }) => line > (surveyed?.readTo[session.id] ?? 0));
  const hasCrossed = countsIn(grounds.record)
    .filter(({ pattern }) => (surveyed?.counts[hashOf(pattern)] ?? 0) < threshold)
    .some(({ occurrences }) => countSources(occurrences) >= threshold && !isRoutine(occurrences));
  if (!surveyed) return countSources(unread) >= threshold || hasCrossed;
  const age = Number(asking.now) - Date.parse(surveyed.at);
  // A request that was refused would most likely be refused again.
  if (failure && !failure.isTemporary && age < DAY_MS) return false;
  if (unread.length >= Math.max(messages.length - unread.length, FEWEST_MESSAGES)) return true;
  return (age >= DAY_MS && unread.length >= threshold) || (age >= HOUR_MS && hasCrossed);
}

/** The record in as few requests as it fits in. They depend on nothing else, so a kept answer serves until there is news. */
export function surveyRequests({ record, isOneSession }: Grounds, asking?: Asking): Requests {
  const overview = overviewOf(record);
  const blocks = countsIn(record)
    .filter(({ occurrences }) => isOneSession || countSources(occurrences) > 1)
    .map((it) => failuresAsText(it, record));
  const [shown = []] = inParts(blocks, ROOM.failures, (it) => it);
  const newestFirst = isOneSession ? [] : messageItems(record).reverse();
  const parts = inParts(newestFirst, ROOM.messages, ({ text }) => text).slice(0, MOST_PARTS);

  const requests = isOneSession ? storyRequests(record, asking?.remark) : [];
  for (const part of parts.map((it) => it.toReversed())) {
    const input = `${overview}\n${tagged('messages', numbered(part.map(({ text }) => text)))}`;
    requests.unshift({ input, itemAt: (number) => part[number - 1]?.messages ?? [] });
  }
  if (shown[0]) requests.unshift({ input: `${overview}\n${tagged('failures', shown.join('\n'))}` });

  const [rare, old] = [blocks.length - shown.length, newestFirst.length - parts.flat().length];
  const gaps = compact([rare && plural(rare, 'rare failure'), old && plural(old, 'older message')]);
  const basis = shortHash([asking?.name, ...requests.map(({ input }) => input)].join('\n'));
  const leftOut = gaps[0] && `Left out for lack of room: ${gaps.join(' and ')}.`;
  return { requests, basis, leftOut };
}

export function failuresAsText({ occurrences }: Recurring, record: WorkRecord): string {
  const sources = countSources(occurrences);
  const examples = examplesOf(occurrences, sources > 4 ? 3 : 2).map((it) =>
    occurrenceAsText(it, record, 200, it.kind === 'call' && it.call.kind !== 'shell' ? 1 : 2),
  );
  const head = `${plural(occurrences.length, 'time')} in ${plural(sources, sourceNoun(occurrences))}:`;
  return [head, ...examples].join('\n  ');
}

/** Messages with the same text are one item. */
export function messageItems(record: WorkRecord): { text: string; messages: Occurrence[] }[] {
  return [...groupBy(record.messages, ({ quote }) => quote.toLowerCase()).values()].map((same) => {
    const again = ` (${same.length} times in ${plural(countSources(same), 'session')})`;
    const text = occurrenceAsText(same[0], record, 400) + (same.length > 1 ? again : '');
    return { messages: same, text };
  });
}

/** One session is read as a story, in which a false claim of success shows too. Its items are its lines. */
function storyRequests(record: WorkRecord, remark?: string): Request[] {
  const rating = remark ? `\n${tagged('remark', remark)}` : '';
  const requests = record.sessions.flatMap(({ id, events }) => {
    const itemAt = (line: number): Occurrence[] => compact([occurrenceAt(record, id, line)]);
    const stories = digestOf(events).map((it) => tagged('session', it) + rating);
    return stories.map((input) => ({ input, itemAt }));
  });
  return requests.slice(0, MOST_PARTS);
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

/** Asks what recurs. The requests run side by side, and one that fails cancels no other. */
export async function survey(grounds: Grounds, ledger: Ledger, asking: Asking): Promise<Found> {
  const { record } = grounds;
  const { requests, basis, leftOut } = surveyRequests(grounds, asking);
  const counts: Record<string, number> = {};
  for (const it of countsIn(record)) counts[hashOf(it.pattern)] = countSources(it.occurrences);
  const readTo = Object.fromEntries(record.messages.map(({ session, line }) => [session.id, line]));
  const surveyed = { at: asking.now.toISOString(), basis, counts, readTo, leftOut };

  const results = await Promise.all(requests.map((it) => orModelError(candidatesIn(it, asking))));
  const found = results.flatMap((result, index) => {
    if (!(result instanceof ModelError)) return result;
    // What a failed request held is still unread.
    const unread = requests[index]?.itemAt ? 'readTo' : 'counts';
    surveyed[unread] = ledger.surveyed?.[unread] ?? {};
    return [];
  });
  const candidates = found.flatMap((it) => {
    const { occurrences } = counted(it, record);
    if (occurrences.length === 0) return [];
    return { ...it, title: vetted(it.title, 200, { ...grounds, occurrences }) || UNTITLED };
  });
  return { candidates, surveyed };
}

async function candidatesIn({ input, itemAt }: Request, { model }: Asking): Promise<Candidate[]> {
  if (!itemAt) {
    const { causes } = await model({ job: 'failures', input, answer: failuresSchema });
    return causes.map((it) => ({ ...it, by: 'model', marks: [], cure: it.cure || undefined }));
  }
  const { habits } = await model({ job: 'messages', input, answer: messagesSchema });
  return habits.map(({ items, ...it }) => {
    return { ...it, by: 'model', signs: [], marks: uniq(items).flatMap(itemAt).map(markOf) };
  });
}

/** In `labelledTo`: the model will never answer for this session, so it counts for no effect. */
const GIVEN_UP = -1;

const label = z.object({ weakness: z.number(), messages: z.array(z.number()) });
const labelsSchema = z.object({ labels: z.array(label) });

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
    const answer = await orModelError(model({ job: 'label', input, answer: labelsSchema }));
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
