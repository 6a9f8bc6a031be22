import { bullets, paragraphs, section, sentences } from '../base/layout.ts';
import { listed, plural } from '../base/text.ts';
import { modelFault } from '../door.ts';
import { occurrencesAbout, type Weakness } from '../ledger/weakness.ts';
import { ModelError } from '../model.ts';
import { type Citation, countSourcesSince } from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import { accountText, inGroup } from '../report/account-text.ts';
import type { Item } from '../report/account.ts';
import { citing } from '../report/citations.ts';
import { code, prose, sentence } from '../report/quoting.ts';
import { storyLines } from '../report/stories.ts';
import { dateRange, timeSection } from '../report/time.ts';
import type { Session } from '../sessions/session.ts';
import { isListed, repeatedIn, repeatsText } from './corrections.ts';
import type { Explanation } from './explain.ts';
import { basisOf, countIndependent, type History } from './history.ts';
import { isIn, type Scope } from './scope.ts';
import { type Matches, matchesText } from './words.ts';

/** So many earlier retrospectives have their weaknesses counted again. */
export const REMEMBERED = 10;

/** `record` and `items` are the scope's. `sessions` and `weaknesses` take in the whole window too. */
export type Review = {
  history: History;
  scope: Scope;
  record: WorkRecord;
  items: Item[];
  sessions: Session[];
  weaknesses: Weakness[];
};

export function retrospectiveText(
  review: Review,
  matches?: Matches,
  said: Explanation | ModelError = {},
): { story: string; basis: string; items: Item[]; citations: Citation[] } {
  const { history, scope, record } = review;
  const { to, app, model } = history;
  const { answer, points = [], task, isWithheld } = said instanceof ModelError ? {} : said;
  const { quotes, citations } = citing(to);
  const all = (matches?.items ?? review.items).filter(isListed);
  const urgent = inGroup(all, 'change', 'person');
  const items =
    scope.isWindow && urgent.length > 0
      ? urgent.slice(0, 5)
      : all.slice(0, Math.max(3, urgent.length));
  const under = ({ weakness }: Item): string[] =>
    weakness ? storyLines(weakness, to, citations, (it) => isIn(scope, it)) : [];
  const command = (words: string): string => code(`${app ? '/' : ''}harnessmith ${words}`);
  const causes = points.map(
    (it) => sentences(sentence(it.cause), it.action && sentence(it.action)) + quotes(it.citations),
  );
  const isAnswered = answer ?? points[0];
  const unseen = [
    scope.unseen,
    said instanceof ModelError &&
      `what the model makes of it (${modelFault(said.message, to).slice(0, -1)})`,
    isWithheld && "a way to show the model's answer here: `harnessmith retro` prints it in private",
    !model && !history.ledger.surveyed && 'what only a model sees, such as a misread request',
  ];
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
    !matches && sinceEarlier(review),
  );
  return { story, basis: basisOf(history, scope.sessions, unseen, scope), items, citations };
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
  const todo = [
    changes && `${plural(changes, 'change')} to make`,
    tells && `${plural(tells, 'thing')} for a person`,
  ];
  if (urgent.length > 0) return `**${listed(todo.flatMap((it) => it || []))}.**`;
  const { failure } = history.ledger;
  return failure
    ? `**No change is certain, and the model's judgement is missing.** ${sentence(modelFault(failure.message, history.to))}`
    : `**I have no change to propose** from ${prose(name)}.`;
}

/** Which weaknesses of the last retrospective have been seen since. Empty if there was none. */
function sinceEarlier({ sessions, weaknesses, history }: Review): string {
  const earlier = history.retrospectives.slice(-REMEMBERED).filter((it) => it.weaknesses[0]);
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
  return section(
    `Since the last retrospective${dateRange([last.at])}`,
    paragraphs(count, bullets(lines)),
  );
}
