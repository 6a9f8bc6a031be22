import { z } from 'zod';
import { keywordsIn } from '../base/keywords.ts';
import { unique } from '../base/lists.ts';
import { numbered, shortHash } from '../base/text.ts';
import type { Citation } from '../findings/finding.ts';
import type { Harness } from '../harness/harness.ts';
import { filesAsText, type Model, modelText, tagged } from '../model.ts';
import type { Task } from '../proposals/task.ts';
import { faultInText, inventedCode } from '../remedy/limits.ts';
import type { Session } from '../sessions/session.ts';
import { countIndependent } from './history.ts';
import { loadedFiles } from './instructions.ts';

const COPIED_WORDS = 4;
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

export type Item = { label: string; citation: Citation };

export type Explanation = {
  answer?: string;
  points: { cause: string; action: string; citations: Citation[] }[];
  task?: Task;
};

type Context = { sessions: Session[]; harness: Harness; quotesPeople: boolean };

/** Asks the model to explain the evidence, and drops each claim that code cannot check. */
export async function explain(
  question: string,
  evidence: Item[],
  context: Context,
  model: Model,
): Promise<Explanation> {
  const { sessions, harness, quotesPeople } = context;
  const ids = unique(evidence.map(({ citation }) => citation.session));
  const listed = evidence.map(
    ({ label, citation }) =>
      `(session ${ids.indexOf(citation.session) + 1}) ${label}. The ${citation.speaker}: ${citation.quote}`,
  );
  const input = [
    tagged('question', question),
    tagged('evidence', numbered(listed)),
    tagged('harness', filesAsText(loadedFiles(sessions, harness))),
  ].join('\n');
  const answer = await model({ job: 'retro', input, answer: answerSchema });

  const withheld = evidence.flatMap(({ citation: { speaker, quote } }) =>
    quotesPeople || speaker === 'tool' ? [] : phrasesIn(quote),
  );
  const checked = (text: string): string => {
    const isSound =
      !COUNT.test(text) &&
      !inventedCode(text, input, harness) &&
      !withheld.some((phrase) => ` ${wordsIn(text).join(' ')} `.includes(` ${phrase} `));
    return isSound ? modelText(text, 400) : '';
  };
  const advice = (text: string): string => (faultInText('', text, harness) ? '' : checked(text));
  const cited = (numbers: number[]): Citation[] =>
    unique(numbers).flatMap((number) => evidence[number - 1]?.citation ?? []);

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

  const citations = cited(answer.task.items);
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

/** Every run of `COPIED_WORDS` words in a text, or the whole text if it is shorter. */
function phrasesIn(text: string): string[] {
  const words = wordsIn(text);
  const length = Math.max(Math.min(words.length, COPIED_WORDS), 2);
  return words
    .slice(length - 1)
    .map((_word, index) => words.slice(index, index + length).join(' '));
}

function wordsIn(text: string): string[] {
  const segments = new Intl.Segmenter('en', { granularity: 'word' }).segment(text.toLowerCase());
  return [...segments].filter(({ isWordLike }) => isWordLike).map(({ segment }) => segment);
}
