import { uniq } from 'es-toolkit';
import { z } from 'zod';
import { keywordsIn } from '../base/keywords.ts';
import { numbered, shortHash } from '../base/text.ts';
import type { Passed, Reader } from '../door.ts';
import { faultInText } from '../gate/limits.ts';
import { orRefusal } from '../gate/refusal.ts';
import { unquoteFor } from '../gate/unquote.ts';
import { checkVouched, namedIn, vetted } from '../gate/vouching.ts';
import type { Harness } from '../harness/harness.ts';
import { countsIn } from '../judge/counts.ts';
import { harnessAsText } from '../judge/harness-text.ts';
import { failuresAsText, inParts, messageItems } from '../judge/survey.ts';
import { type Model, tagged } from '../model.ts';
import type { Task } from '../proposals/task.ts';
import type { Citation } from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import { citationOf } from '../report/citations.ts';
import { countIndependent } from './history.ts';

/** Characters in one part of the casebook. */
export const CASEBOOK_PART = 160_000;
// "in 7 sessions", "three times", "40%"
const COUNT =
  /\b(?:\d+|two|three|four|five|six|seven|eight|nine|ten) (?:of\b|times|sessions|calls|runs)|\d ?%/i;

const items = z.array(z.number());
const answerSchema = z.object({
  answer: z.string(),
  points: z.array(z.object({ cause: z.string(), action: z.string(), items })),
  task: z
    .object({ name: z.string(), description: z.string(), steps: z.array(z.string()), items })
    .nullable(),
});

/** One numbered item of the evidence, and where it comes from. */
export type Exhibit = { text: string; citations: Citation[] };

export type Explanation = {
  answer?: string;
  points?: { cause: string; action: string; citations: Citation[] }[];
  task?: Task;
  isWithheld?: boolean;
};

/** Asks the model, and drops each claim that code cannot check. */
export async function explain(
  question: string,
  exhibits: Exhibit[],
  context: { record: WorkRecord; harness: Harness; to: Reader },
  model: Passed<'model', Model>,
): Promise<Explanation> {
  const { record, harness, to } = context;
  const { sessions } = record;
  // The answer may repeat a session's words, so it could not be shown in public.
  if (to === 'public' && sessions.length > 0) return { isWithheld: true };
  const [evidence] = inParts(exhibits, CASEBOOK_PART, ({ text }) => text);
  if (!evidence) return {};
  const prefix = await harnessAsText(context);
  const listed = numbered(evidence.map(({ text }) => text));
  const input = [tagged('evidence', listed), tagged('question', question)].join('\n');
  const answer = await model({ job: 'retro', prefix, input, answer: answerSchema });

  const quotes = evidence.flatMap(({ citations }) => citations);
  const unquote = unquoteFor(to === 'public' ? [...record.messages, ...quotes] : [], harness);
  const occurrences = [...record.failures, ...record.ci, ...record.messages];
  const witnesses = { record, harness, occurrences };
  const checked = (text: string): string =>
    !COUNT.test(text) && unquote(text) === text ? vetted(text, 400, witnesses) : '';
  const advice = (text: string): string => {
    const refusal =
      faultInText('', text, harness) ??
      orRefusal(() => checkVouched(text, namedIn('', text), witnesses));
    return refusal ? '' : checked(text);
  };
  const cited = (numbers: number[]): Citation[] =>
    uniq(numbers).flatMap((number) => evidence[number - 1]?.citations ?? []);

  const points = answer.points
    .map((it) => ({
      cause: checked(it.cause),
      action: advice(it.action),
      citations: cited(it.items),
    }))
    .filter(({ cause, citations }) => cause && citations.length > 0)
    .slice(0, 4);
  const isGrounded = points.length > 0 || answer.points.length === 0;
  const explanation = { answer: (isGrounded && checked(answer.answer)) || undefined, points };
  if (!answer.task) return explanation;

  const citations = cited(answer.task.items).filter(({ speaker }) => speaker === 'person');
  const own = sessions.filter(({ id }) => citations.some(({ session }) => session === id));
  const { name } = answer.task;
  const description = advice(answer.task.description);
  const steps = answer.task.steps.slice(0, 8).map(advice);
  const isSound =
    /^[a-z]+(?:-[a-z\d]+){0,3}$/.test(name) &&
    description &&
    steps.length > 0 &&
    steps.every(Boolean);
  const format = own[0]?.format;
  if (!isSound || !format || countIndependent(own) < harness.settings.threshold) return explanation;
  const id = shortHash(`task ${keywordsIn(name).join()}`);
  return { ...explanation, task: { id, name, description, steps, citations, format } };
}

/** What the surveys read: the failures that recur, and all that people have typed, newest first. */
export function exhibitsIn(record: WorkRecord): Exhibit[] {
  return [
    ...countsIn(record).map((it) => ({
      text: failuresAsText(it, record),
      citations: it.occurrences.map(citationOf),
    })),
    ...messageItems(record)
      .map(({ text, messages }) => ({ text, citations: messages.map(citationOf) }))
      .reverse(),
  ];
}
