import { z } from 'zod';
import { keywordsIn } from '../base/keywords.ts';
import { unique } from '../base/lists.ts';
import { numbered, shortHash } from '../base/text.ts';
import type { Citation } from '../findings/finding.ts';
import type { Harness } from '../harness/harness.ts';
import { type Model, modelText, tagged } from '../model.ts';
import type { Task } from '../proposals/task.ts';
import { faultInText } from '../remedy/limits.ts';
import { inventedCode, knownText, unquoteFor } from '../remedy/vetting.ts';
import type { Session } from '../sessions/session.ts';
import { harnessAsText } from '../survey/entries.ts';
import { countIndependent } from './history.ts';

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
  points: { cause: string; action: string; citations: Citation[] }[];
  task?: Task;
};

type Context = { sessions: Session[]; harness: Harness; quotesPeople: boolean };

/** Asks the model to explain the evidence, and drops each claim that code cannot check. */
export async function explain(
  question: string,
  evidence: Exhibit[],
  context: Context,
  model: Model,
): Promise<Explanation> {
  const { sessions, harness, quotesPeople } = context;
  const prefix = harnessAsText(harness, sessions);
  const listed = numbered(evidence.map(({ text }) => text));
  const input = [tagged('evidence', listed), tagged('question', question)].join('\n');
  const answer = await model({ job: 'retro', prefix, input, answer: answerSchema });

  const quotes = evidence.flatMap(({ citations }) => citations);
  const unquote = unquoteFor({ quotesPeople, harness, sessions, findings: quotes });
  const ofTools = quotes.flatMap(({ speaker, quote }) => (speaker === 'tool' ? quote : []));
  const known = [knownText(harness, sessions), question, ...ofTools].join('\n');
  const checked = (text: string): string => {
    const isSound =
      !COUNT.test(text) && !inventedCode(text, known, harness) && unquote(text) === text;
    return isSound ? modelText(text, 400) : '';
  };
  const advice = (text: string): string => (faultInText('', text, harness) ? '' : checked(text));
  const cited = (numbers: number[]): Citation[] =>
    unique(numbers).flatMap((number) => evidence[number - 1]?.citations ?? []);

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
