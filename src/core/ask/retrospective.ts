import { uniq } from 'es-toolkit';
import { z } from 'zod';
import { InputError } from '../base/input-error.ts';
import { keywordsIn } from '../base/keywords.ts';
import { bullets, paragraphs, section, sentences } from '../base/layout.ts';
import { clip, listed, numbered, oneLine, plural, shortHash } from '../base/text.ts';
import { dateRange } from '../base/time.ts';
import { modelFault } from '../door.ts';
import { faultInText } from '../gate/limits.ts';
import { faultInAdvice, vetted } from '../gate/vouching.ts';
import { linesIn, type Place, placeOf } from '../harness/harness.ts';
import { agentsIn, textsLoadedBy } from '../harness/loading.ts';
import { unquoted } from '../judge/clearance.ts';
import { countsIn } from '../judge/counts.ts';
import { harnessAsText } from '../judge/editor-request.ts';
import { failuresAsText, inParts, messageItems } from '../judge/survey.ts';
import { importedIdentity } from '../ledger/importer.ts';
import { occurrencesAbout } from '../ledger/weakness.ts';
import { ModelError, orModelError, tagged } from '../model.ts';
import type { Task } from '../proposals/task.ts';
import { type Citation, countSourcesSince, type Occurrence } from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import { accountText, inGroup, isListed, type Item, itemText } from '../report/account.ts';
import { citationAt, citationOf, citing } from '../report/evidence.ts';
import { quotable, type Quotes, shortId, storyLines } from '../report/evidence.ts';
import { code, prose, sentence } from '../report/quoting.ts';
import { longestCallsIn, timeSection } from '../report/time.ts';
import type { Session } from '../sessions/session.ts';
import { repeatedIn, repeatsText } from './corrections.ts';
import { analysisOf, basisOf, countIndependent, type History, isIn } from './history.ts';
import { recentSessions, type Reply, type Retrospective, type RetroTarget } from './history.ts';
import { type Review, reviewOf } from './history.ts';
import { questionsIn } from './rates.ts';

/** So many earlier retrospectives have their weaknesses counted again. */
const REMEMBERED = 10;
const PASTE_QUESTION = 'Why did this fail, and how could the harness prevent it?';
const TASK_QUESTION = 'Does one kind of task recur?';

/** A retrospective's text, with the weaknesses and the citations that it shows. */
type Story = { story: string; items: Item[]; citations: Citation[] };

/** The ledger's weaknesses within a scope, or the answer to a question about it. */
export async function retrospective(
  stored: History,
  subject: RetroTarget & { isPaste?: boolean },
): Promise<{ text: string; data: Retrospective }> {
  const { question, isPaste } = subject;
  const asked = question ?? (isPaste ? PASTE_QUESTION : '');
  const earlier = stored.retrospectives.slice(-REMEMBERED).filter((it) => it.weaknesses[0]);
  const remembered = earlier.flatMap((it) => it.weaknesses.map(importedIdentity));
  const review = await reviewOf(stored, { ...subject, isAsked: Boolean(asked), remembered });
  const { history, scope } = review;
  const { model, to, now, commit } = history;
  const matches = asked ? matchesOf(question ?? '', review) : undefined;
  const reply = await orModelError(explain(asked || TASK_QUESTION, review, matches));
  const said = reply instanceof ModelError ? {} : reply;
  // With no question, the weaknesses are the ledger's to tell, and the model only looks for a task.
  const told: Explanation = matches ? said : { task: said.task };
  const { story, items, citations } = storyOf(review, matches, told);
  const unseen = [
    scope.unseen,
    reply instanceof ModelError &&
      `what the model makes of it (${modelFault(reply.message, to).slice(0, -1)})`,
    told.isWithheld &&
      "a way to show the model's answer here: `harnessmith retro` prints it in private",
    !model && !history.ledger.surveyed && 'what only a model sees, such as a misread request',
  ];
  const news = !matches && sinceEarlier(earlier, review);
  const text = paragraphs(story, news, basisOf(history, scope.sessions, unseen, scope));
  const sessionIds = scope.sessions.map(({ id }) => id);
  const weaknesses = items.flatMap(({ weakness, state }) =>
    weakness ? { ...weakness.identity, state } : [],
  );
  const data = { at: now.toISOString(), question, sessionIds, commit, weaknesses };
  return { text, data: { ...data, citations: quotable(citations, to), task: said.task, text } };
}

export function storyOf(review: Review, matches?: Matches, said: Explanation = {}): Story {
  const { history, scope, record } = review;
  const { to, app } = history;
  const { answer, points = [], task } = said;
  const { quotes, citations } = citing(to);
  const all = (matches?.items ?? review.items).filter(isListed);
  const urgent = inGroup(all, 'change', 'person');
  const items =
    scope.isWindow && urgent[0] ? urgent.slice(0, 5) : all.slice(0, Math.max(3, urgent.length));
  const under = ({ weakness }: Item): string[] =>
    weakness ? storyLines(weakness, to, citations, (it) => isIn(scope, it)) : [];
  const command = (words: string): string => code(`${app ? '/' : ''}harnessmith ${words}`);
  const causes = points.map(
    (it) => sentences(sentence(it.cause), it.action && sentence(it.action)) + quotes(it.citations),
  );
  const isAnswered = answer ?? points[0];
  const story = paragraphs(
    answer ? `**${prose(answer)}**` : !isAnswered && leadOf(review, urgent, matches),
    section('Root causes', bullets(causes)),
    !matches && countIndependent(scope.sessions) === 1 && repeatsText(repeatedIn(record), quotes),
    accountText([...items, ...inGroup(review.items, 'hidden')], { under }),
    all.length > items.length &&
      `And ${all.length - items.length} more: see ${command(app ? 'status' : 'status --waiting')}.`,
    app &&
      items[0] &&
      `${command('propose ID')} opens a change's pull request, also below the threshold.`,
    matches && !isAnswered && matchesText(matches, quotes),
    !isAnswered && timeSection(scope.sessions, to),
    task &&
      section(
        'A recurring kind of task',
        `${sentence(task.description)} ${app ? `${command(`propose ${task.id}`)} proposes an agent for it:` : 'An agent could take it:'} ${code(task.name)}.${quotes(task.citations)}`,
      ),
  );
  return { story, items, citations };
}

function leadOf({ scope, history }: Review, urgent: Item[], matches?: Matches): string {
  const { sessions, ciRuns, reviews, name } = scope;
  if (sessions.length + ciRuns.length + reviews.length + urgent.length === 0)
    return `**I have nothing to go on:** no session, CI run or review belongs to ${prose(name)}.`;
  if (matches)
    return Object.values(matches).flat().length > 0
      ? '**No model has answered, so here is the evidence that comes closest.**'
      : '**I cannot answer that:** nothing in the record holds its words. Ask with no question to see what recurs.';
  const [changes, tells] = [inGroup(urgent, 'change').length, inGroup(urgent, 'person').length];
  const todo = [`${plural(changes, 'change')} to make`, `${plural(tells, 'thing')} for a person`];
  if (urgent.length > 0) return `**${listed(todo.filter((it) => !it.startsWith('0 ')))}.**`;
  const { failure } = history.ledger;
  return failure
    ? `**No change is certain, and the model's judgement is missing.** ${sentence(modelFault(failure.message, history.to))}`
    : `**I have no change to propose** from ${prose(name)}.`;
}

function matchesText({ lines, rules }: Matches, quotes: Quotes): string {
  const quoted = rules.map((it) => `${code(placeOf(it))} ${code(clip(it.line.text, 160))}`);
  return paragraphs(
    section('In the record', lines[0] && `${plural(lines.length, 'line')}:${quotes(lines)}`),
    section('In the instructions', bullets(quoted.slice(0, 3))),
  );
}

/** Which weaknesses of the last retrospective have been seen since. Empty if there was none. */
function sinceEarlier(earlier: Retrospective[], { sessions, weaknesses }: Review): string {
  const after = (time: string): Session[] => sessions.filter(({ endedAt = '' }) => endedAt > time);
  // Asking twice in a row must not hide the one that there is news about.
  const last = earlier.findLast(({ at }) => after(at).length > 0) ?? earlier.at(-1);
  if (!last) return '';
  const lines = last.weaknesses.flatMap(({ id, title }) => {
    const count = countSourcesSince(occurrencesAbout({ keys: [id] }, weaknesses), last.at);
    const today = weaknesses.find((it) => it.id === id && it.sources > 0)?.title ?? title;
    return count > 0 ? `${sentence(today)} (${code(id)}) Seen again in ${count}.` : [];
  });
  const sessionsSince = plural(countIndependent(after(last.at)), 'new session');
  const count = `${sessionsSince}. ${lines.length || 'None'} of its weaknesses came up again.`;
  const title = `Since the last retrospective${dateRange([last.at])}`;
  return section(title, paragraphs(count, bullets(lines)));
}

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

type Matches = { items: Item[]; lines: Citation[]; rules: Place[] };

type Explanation = {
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
function matchesOf(question: string, { items, record, history }: Review): Matches {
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
async function explain(question: string, review: Review, matches?: Matches): Promise<Explanation> {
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
