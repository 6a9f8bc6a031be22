import { uniq } from 'es-toolkit';
import { z } from 'zod';
import { InputError } from '../base/input-error.ts';
import { paragraphs } from '../base/layout.ts';
import { numbered, oneLine, plural, shortHash } from '../base/text.ts';
import { faultInText } from '../gate/limits.ts';
import { faultInAdvice, vetted } from '../gate/vouching.ts';
import { linesIn, type Place } from '../harness/harness.ts';
import { agentsIn, textsLoadedBy } from '../harness/loading.ts';
import { unquoted } from '../judge/clearance.ts';
import { countsIn } from '../judge/counts.ts';
import { harnessAsText } from '../judge/editor-request.ts';
import { failuresAsText, inParts, messageItems } from '../judge/survey.ts';
import { tagged } from '../model.ts';
import type { Task } from '../proposals/task.ts';
import type { Citation, Occurrence } from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import { type Item, itemText } from '../report/account.ts';
import { citationAt, citationOf, shortId } from '../report/citations.ts';
import { longestCallsIn, timeSection } from '../report/time.ts';
import { basisOf, countIndependent, type History, recentSessions, type Reply } from './history.ts';
import { questionsIn } from './rates.ts';
import { analysisOf, type Review } from './review.ts';

const PART_CHARACTERS = 160_000;

/** One numbered item of the evidence, and where it comes from. */
type Exhibit = { text: string; citations: Citation[] };

// "in 7 sessions", "three times", "40%"
const COUNT =
  /\b(?:\d+|two|three|four|five|six|seven|eight|nine|ten) (?:of\b|times|sessions|calls|runs)|\d ?%/i;
const AGENT_NAME = /^[a-z]+(?:-[a-z\d]+){0,3}$/;

const numbers = z.array(z.number());
const point = z.object({ cause: z.string(), action: z.string(), items: numbers });
const texts = z.array(z.string());
const task = z.object({ name: z.string(), description: z.string(), steps: texts, items: numbers });
const answerSchema = z.object({
  answer: z.string(),
  points: z.array(point),
  task: task.nullable(),
});

export type Matches = { items: Item[]; lines: Citation[]; rules: Place[] };

export type Explanation = {
  answer?: string;
  points?: { cause: string; action: string; citations: Citation[] }[];
  task?: Task;
  isWithheld?: boolean;
};

/** What the surveys read: the failures that recur, and all that people have typed, newest first. */
function exhibitsIn(record: WorkRecord): Exhibit[] {
  const failed = countsIn(record).map((it) => exhibit(failuresAsText(it, record), it.occurrences));
  const said = messageItems(record).map(({ text, messages }) => exhibit(text, messages));
  return [...failed, ...said.reverse()];
}

function exhibit(text: string, occurrences: Occurrence[] = []): Exhibit {
  return { text, citations: occurrences.map(citationOf) };
}

function partsOf(exhibits: Exhibit[]): Exhibit[][] {
  return inParts(exhibits, PART_CHARACTERS, ({ text }) => text);
}

/** What the surveys read, for an agent to read instead. */
export async function casebook(history: History, { part = 1 }: { part?: number }): Promise<Reply> {
  const refusal = "The casebook holds people's words, which this repository does not quote.";
  if (history.to === 'public') throw new InputError(refusal);
  const sessions = recentSessions(history);
  const parts = partsOf(exhibitsIn((await analysisOf(history, sessions)).record));
  const items = parts[part - 1] ?? [];
  if (part > Math.max(parts.length, 1))
    throw new InputError(`The casebook has only ${plural(parts.length, 'part')}.`);
  const cited = items.map(
    ({ text, citations: [first] }) => `${shortId(first?.session ?? '')}:${first?.line} ${text}`,
  );
  const text = paragraphs(
    `Part ${part} of ${Math.max(parts.length, 1)}. A person's words follow ». Each item opens with a citation for \`show\`.`,
    tagged('evidence', numbered(cited)),
    basisOf(history, sessions),
  );
  return { text, data: { part, parts: parts.length, items: items.length } };
}

/** The weaknesses, lines of the record and instructions that hold the most of a question's words. */
export function matchesOf(question: string, { items, record, history }: Review): Matches {
  const words = keywordsIn(question);
  function best<T>(all: T[], textOf: (it: T) => string): T[] {
    const scores = all.map((it) => keywordsIn(textOf(it)).filter((word) => words.includes(word)));
    const most = scores.reduce((max, it) => Math.max(max, it.length), Math.min(words.length, 1));
    return all.filter((_it, index) => scores[index]?.length === most);
  }
  const { sessions, failures, ci, messages } = record;
  // Plain text may show no commands at all, so it is read as it stands.
  const pasted = sessions.flatMap((session) =>
    session.events.flatMap((it) =>
      session.format === 'text' && 'text' in it ? citationAt(session, it, it.text, 'person') : [],
    ),
  );
  const said = [...failures, ...ci, ...messages].map(citationOf).reverse();
  const listed = items.filter(({ group }) => group !== 'routine');
  const loaded = linesIn(textsLoadedBy(agentsIn(sessions, history.harness), history.harness));
  return {
    items: best(listed, ({ title }) => title),
    lines: best([...sessions.flatMap(questionsIn), ...said, ...pasted], ({ quote }) => quote),
    rules: words.length > 0 ? best(loaded, ({ line }) => line.text) : [],
  };
}

/** Asks the model, if there is one, and drops each claim that code cannot check. */
export async function explain(
  question: string,
  review: Review,
  matches?: Matches,
): Promise<Explanation> {
  const { record, history } = review;
  const { harness, to, model } = history;
  if (!model) return {};
  // The answer may repeat a session's words, so it could not be shown in public.
  if (to === 'public' && record.sessions.length > 0) return { isWithheld: true };
  const [evidence] = partsOf(exhibitsFor(review, matches));
  if (!evidence) return {};
  const prefix = await harnessAsText({ record, harness, to });
  const listed = numbered(evidence.map(({ text }) => text));
  const input = [tagged('evidence', listed), tagged('question', question)].join('\n');
  const answer = await model({ job: 'retro', prefix, input, answer: answerSchema });

  const quotes = evidence.flatMap(({ citations }) => citations);
  const said = to === 'public' ? [...record.messages, ...quotes] : [];
  const occurrences = [...record.failures, ...record.ci, ...record.messages];
  const witnesses = { record, harness, occurrences };
  const checked = (text: string): string =>
    !COUNT.test(text) && unquoted(text, said, harness) === text ? vetted(text, 400, witnesses) : '';
  const advice = (text: string): string =>
    (faultInText('', text, harness) ?? faultInAdvice('', text, witnesses)) ? '' : checked(text);
  const cited = ({ items }: { items: number[] }): Citation[] =>
    uniq(items).flatMap((number) => evidence[number - 1]?.citations ?? []);

  const points = answer.points
    .map((it) => ({ cause: checked(it.cause), action: advice(it.action), citations: cited(it) }))
    .filter(({ cause, citations }) => cause && citations.length > 0)
    .slice(0, 4);
  const isGrounded = points.length > 0 || answer.points.length === 0;
  const explanation = { answer: (isGrounded && checked(answer.answer)) || undefined, points };
  if (!answer.task) return explanation;

  const citations = cited(answer.task).filter(({ speaker }) => speaker === 'person');
  const own = record.sessions.filter(({ id }) => citations.some(({ session }) => session === id));
  const { name } = answer.task;
  const description = advice(answer.task.description);
  const steps = answer.task.steps.slice(0, 8).map(advice);
  const isSound = AGENT_NAME.test(name) && description && steps[0] && steps.every(Boolean);
  const format = own[0]?.format;
  if (!isSound || !format || countIndependent(own) < harness.settings.threshold) return explanation;
  const id = shortHash(`task ${keywordsIn(name).join()}`);
  return { ...explanation, task: { id, name, description, steps, citations, format } };
}

/** What the model reads: for a question, what holds its words and then the casebook. For a task, the messages. */
function exhibitsFor({ record, history }: Review, matches?: Matches): Exhibit[] {
  const mayRecur = record.roots.length >= history.harness.settings.threshold;
  if (!matches) return mayRecur ? exhibitsIn({ ...record, failures: [], ci: [] }) : [];
  const longest = longestCallsIn(record.sessions);
  const time = { text: oneLine(timeSection(record.sessions, history.to)), citations: longest };
  const lines = matches.lines.slice(0, 40);
  return [
    ...matches.items.map((it) => exhibit(itemText(it), it.weakness?.occurrences)),
    ...lines.map((it) => ({ text: `The ${it.speaker}: ${it.quote}`, citations: [it] })),
    ...(longest.length > 0 ? [time] : []),
    ...exhibitsIn(record),
  ];
}

const COMMON = new Set(
  `about after again agent agents all also always and any are been before but can could did does doesn doing don done each every for from get going had has have here how
  instead into its just keep let like make more much must need never not now off often once one only other our out please really remember same should some still such than that the their them then there
  these they thing this those too try use used using very want was way were what when where which while who why will with without would yes yet you your`.split(
    /\s+/,
  ),
);

/** A text's significant words, stemmed: "pushing" and "pushes" both become "push". */
function keywordsIn(text: string): string[] {
  const words = text.toLowerCase().match(/\p{L}[\p{L}\d]{2,}/gu) ?? [];
  const stemOf = (word: string): string =>
    word.replace(/(?<=.{3})(?:ing|ed|es|(?<!s)s|e)$/, '').replace(/(?<=.{2})(.)\1$/, '$1');
  const stems = words.filter((word) => !COMMON.has(word)).map(stemOf);
  return uniq(stems).filter((stem) => !COMMON.has(stem));
}
