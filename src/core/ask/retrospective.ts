import { bullets, paragraphs, section, sentences } from '../base/layout.ts';
import { clip, listed, plural } from '../base/text.ts';
import { dateRange } from '../base/time.ts';
import { modelFault } from '../door.ts';
import { placeOf } from '../harness/harness.ts';
import { importedIdentity } from '../ledger/importer.ts';
import { occurrencesAbout } from '../ledger/weakness.ts';
import { ModelError, orModelError } from '../model.ts';
import { type Citation, countSourcesSince } from '../record/occurrence.ts';
import { accountText, inGroup, isListed, type Item } from '../report/account.ts';
import { citing, quotable, type Quotes } from '../report/citations.ts';
import { storyLines } from '../report/evidence.ts';
import { code, prose, sentence } from '../report/quoting.ts';
import { timeSection } from '../report/time.ts';
import type { Session } from '../sessions/session.ts';
import { repeatedIn, repeatsText } from './corrections.ts';
import type { History, Retrospective, RetroTarget } from './history.ts';
import { basisOf, countIndependent, isIn } from './history.ts';
import { explain, type Explanation, type Matches, matchesOf } from './question.ts';
import { type Review, reviewed } from './review.ts';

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
  const review = await reviewed(stored, { ...subject, isAsked: Boolean(asked), remembered });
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
