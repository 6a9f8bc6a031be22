import { uniq } from 'es-toolkit';
import { oneLine } from '../base/text.ts';
import { importedIdentity } from '../ledger/importer.ts';
import type { Weakness } from '../ledger/weakness.ts';
import { ModelError, orModelError } from '../model.ts';
import { itemText } from '../report/account-text.ts';
import { accountOf } from '../report/account.ts';
import { citationOf, quotable } from '../report/citations.ts';
import { longestCallsIn, timeSection } from '../report/time.ts';
import { type Exhibit, exhibitsIn, explain } from './explain.ts';
import {
  analysisOf,
  countIndependent,
  decidedIn,
  type History,
  recentSessions,
  type Reply,
  type Retrospective,
  surveyedHistory,
} from './history.ts';
import { REMEMBERED, retrospectiveText, type Review } from './retrospective-text.ts';
import { isIn, type RetroTarget, type Scope, scopeOf } from './scope.ts';
import { type Matches, matchesOf } from './words.ts';

const PASTE_QUESTION = 'Why did this fail, and how could the harness prevent it?';
const TASK_QUESTION = 'Does one kind of task recur?';

/** The ledger's weaknesses within a scope, or the answer to a question about it. */
export async function retrospective(
  history: History,
  subject: RetroTarget & { isPaste?: boolean },
): Promise<Reply & { data: Retrospective }> {
  const { model, harness, to } = history;
  const { question, isPaste } = subject;
  const scope = scopeOf(history, subject);
  const asked = question ?? (isPaste ? PASTE_QUESTION : '');
  const review = await reviewOf(history, scope, Boolean(asked));
  const matches = asked ? matchesOf(question ?? '', review, harness) : undefined;
  const context = { record: review.record, harness, to };
  const said = model
    ? await orModelError(
        explain(asked || TASK_QUESTION, exhibitsFor(review, matches), context, model),
      )
    : {};
  const { task } = said instanceof ModelError ? {} : said;
  // With no question, the weaknesses are the ledger's to tell, and the model only looks for a task.
  const shown = matches || said instanceof ModelError ? said : { task };
  const { story, basis, items, citations } = retrospectiveText(review, matches, shown);
  const text = `${story}\n\n${basis}`;
  const data = {
    at: history.now.toISOString(),
    question,
    sessionIds: scope.sessions.map(({ id }) => id),
    commit: history.commit,
    weaknesses: items.flatMap(({ weakness, state }) =>
      weakness ? { ...weakness.identity, state } : [],
    ),
    citations: quotable(citations, to),
    task,
    text,
  };
  return { text, data };
}

/** What the model reads: for a question, what holds its words and then the casebook. For a task, the messages. */
function exhibitsFor({ record, history }: Review, matches?: Matches): Exhibit[] {
  const mayRecur = record.roots.length >= history.harness.settings.threshold;
  if (!matches) return mayRecur ? exhibitsIn({ ...record, failures: [], ci: [] }) : [];
  const longest = longestCallsIn(record.sessions);
  const time = { text: oneLine(timeSection(record.sessions, history.to)), citations: longest };
  return [
    ...matches.items.map((it) => ({
      text: itemText(it),
      citations: it.weakness?.occurrences.map(citationOf) ?? [],
    })),
    ...matches.lines
      .slice(0, 40)
      .map((it) => ({ text: `The ${it.speaker}: ${it.quote}`, citations: [it] })),
    ...(longest.length > 0 ? [time] : []),
    ...exhibitsIn(record),
  ];
}

/** The retrospective of a history that the model, if any, has already judged. */
export async function storyOf(history: History): Promise<string> {
  return retrospectiveText(await reviewOf(history, scopeOf(history, {}), true)).story;
}

/** A question is put to the evidence as it stands, and starts no survey. */
async function reviewOf(stored: History, scope: Scope, isAsked: boolean): Promise<Review> {
  const sessions = uniq([...recentSessions(stored), ...scope.sessions]);
  const isOne = countIndependent(scope.sessions) === 1;
  const history = isAsked
    ? stored
    : await surveyedHistory(stored, isOne ? scope.sessions : sessions);
  const remembered = stored.retrospectives
    .slice(-REMEMBERED)
    .flatMap((it) => it.weaknesses.map(importedIdentity));
  const hasOwnLedger = history.isOneSession && !scope.isWindow;
  const all = await analysisOf(hasOwnLedger ? stored : history, sessions, { remembered });
  const review = { history, scope, sessions, weaknesses: all.weaknesses };
  if (scope.isWindow)
    return { ...review, record: all.record, items: accountOf(decidedIn(history, all.weaknesses)) };

  // The ledger lists what recurs across sessions. One piece of work may also have mistakes of its own.
  const { ciRuns, reviews } = scope;
  const own = await analysisOf({ ...history, ciRuns, reviews }, scope.sessions, {
    isWanted: () => isAsked && !scope.isPeriod,
  });
  const listed = all.weaknesses.filter(({ sources, state }) => sources > 1 && state !== 'routine');
  const known = new Set(listed.flatMap(({ occurrences }) => occurrences.map(({ key }) => key)));
  const isNew = ({ occurrences }: Weakness): boolean =>
    !occurrences.some(({ key }) => known.has(key));
  const items = accountOf(decidedIn(history, [...own.weaknesses.filter(isNew), ...listed])).filter(
    ({ weakness }) => weakness?.occurrences.some((it) => isIn(scope, it)),
  );
  return { ...review, record: own.record, items };
}
