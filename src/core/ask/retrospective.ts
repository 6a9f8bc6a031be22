import { unique } from '../base/lists.ts';
import { inParts } from '../judge/survey.ts';
import { occurrenceAsText } from '../judge/wording.ts';
import { importedIdentity } from '../ledger/importer.ts';
import { withoutRoutine } from '../ledger/weakness.ts';
import { ModelError, orModelError } from '../model.ts';
import { countSources, type Occurrence } from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import { citationAt, citationOf, quotable } from '../report/citations.ts';
import type { Session } from '../sessions/session.ts';
import { errorsIn } from './conversation.ts';
import { CASEBOOK_PART, type Exhibit, exhibitsIn, explain } from './explain.ts';
import {
  analysisOf,
  type History,
  recentSessions,
  type Reply,
  surveyedHistory,
} from './history.ts';
import { reviewOfSession } from './one-session.ts';
import { draw, type Drawn, matchesIn, subjectOf } from './question.ts';
import type { Retrospective } from './retrospective-record.ts';
import { REMEMBERED, type Repeat, retrospectiveText } from './retrospective-text.ts';
import { type RetroTarget, type Scope, scopeOf } from './scope.ts';

const SHOWN = { weaknesses: 5, quotes: 3, drawn: 40 };

const USUAL_QUESTION = 'What went wrong more than once, why, and what should change?';

/** `isPaste`: the session is a pasted terminal block, in which one failure is the whole point. */
export async function retrospective(
  unsurveyed: History,
  subject: RetroTarget & { isPaste?: boolean },
): Promise<Reply & { data: Retrospective }> {
  const { question, isPaste } = subject;
  const scope = scopeOf(unsurveyed, subject);
  const keywords = subjectOf(question ?? '');
  const isGeneral = !isPaste && keywords.length === 0;
  const history = isGeneral ? await surveyedHistory(unsurveyed, scope.sessions) : unsurveyed;
  const { harness, model, to, now } = history;
  // The rest of the window says more about each cause and its cure.
  const sessions = unique([...recentSessions(history), ...scope.sessions]);
  const remembered = history.retrospectives
    .slice(-REMEMBERED)
    .flatMap((it) => it.weaknesses.map(importedIdentity));
  const { weaknesses, record } = await analysisOf(history, sessions, {
    remembered,
    isWanted: () => true,
  });

  const drawn = isPaste
    ? pasted(scope.sessions)
    : question
      ? draw(question, scope.sessions, harness)
      : undefined;
  const fit = (it: Repeat): number => fitOf(it, drawn?.keywords ?? keywords);
  const all = (isPaste ? weaknesses : withoutRoutine(weaknesses))
    .map((weakness) => ({
      weakness,
      occurrences: weakness.occurrences.filter((it) => isIn(scope, it)),
    }))
    .filter(
      ({ occurrences }) =>
        occurrences.length >= (isPaste || (drawn && subject.pullRequest) ? 1 : 2),
    )
    .filter((it) => isPaste || (drawn ? isAbout(drawn, it) : isGeneral || fit(it) > 0))
    .sort((a, b) => fit(b) - fit(a) || weightOf(b) - weightOf(a));
  const repeats = all.slice(0, SHOWN.weaknesses);
  const own =
    model &&
    (sessions.length === scope.sessions.length
      ? record
      : (await analysisOf(history, scope.sessions)).record);
  const items = own ? itemsFor(own, repeats, drawn, keywords) : [];
  const asked =
    question ??
    (isPaste ? 'Why did this fail, and how could the harness prevent it?' : USUAL_QUESTION);
  const result =
    model && own && items.length > 0
      ? await orModelError(explain(asked, items, { record: own, harness, to }, model))
      : undefined;
  const [explanation, modelError] = result instanceof ModelError ? [undefined, result] : [result];

  const review = {
    question,
    isPaste,
    scope,
    repeats,
    unlisted: all.length - repeats.length,
    drawn,
    explanation,
    modelError,
    session:
      isGeneral && !drawn ? await reviewOfSession(history, scope.sessions, sessions) : undefined,
    analysed: { sessions, weaknesses },
  };
  const { text, citations } = retrospectiveText(review, history);
  const data = {
    at: now.toISOString(),
    question,
    sessionIds: scope.sessions.map(({ id }) => id),
    commit: history.commit,
    weaknesses: repeats.map(({ weakness }) => weakness.identity),
    citations: quotable(citations, to),
    task: explanation?.task && {
      ...explanation.task,
      citations: explanation.task.citations.map((it) => ({
        ...it,
        quote: quotable([it], to)[0]?.quote ?? '',
      })),
    },
    text,
  };
  return { text, data };
}

function isIn({ sessions, ciRuns }: Scope, occurrence: Occurrence): boolean {
  return occurrence.kind === 'ci'
    ? ciRuns.some(({ url }) => url === occurrence.ci.url)
    : sessions.some(({ id }) => id === occurrence.session.id);
}

function isAbout({ keywords, citations, kind }: Drawn, { weakness, occurrences }: Repeat): boolean {
  const isDrawn = ({ session, line }: Occurrence): boolean =>
    citations.some((it) => it.session === session.id && Math.abs(it.line - line) <= 1);
  if (kind !== 'failed call') return occurrences.some(isDrawn);
  return (
    keywords.length === 0 || matchesIn(weakness.title, keywords) > 0 || occurrences.some(isDrawn)
  );
}

/** How well a weakness matches a question's words. Its title counts for more than its evidence. */
function fitOf({ weakness, occurrences }: Repeat, keywords: string[]): number {
  const quotes = occurrences.map((it) => matchesIn(citationOf(it).quote, keywords));
  return 2 * matchesIn(weakness.title, keywords) + Math.max(0, ...quotes);
}

/** Something can be done about it, and then how often it happened. */
function weightOf({ weakness, occurrences }: Repeat): number {
  return countSources(occurrences) * (weakness.change ? 2 : weakness.verdict === 'tell' ? 1 : 0.5);
}

function pasted(sessions: Session[]): Drawn {
  const citations = sessions.flatMap(errorsIn);
  return { kind: 'failed call', keywords: [], citations, total: citations.length };
}

/** What the model reads: the leading weaknesses, what the question drew, and as much of the casebook as fits. */
function itemsFor(
  record: WorkRecord,
  repeats: Repeat[],
  drawn: Drawn | undefined,
  keywords: string[],
): Exhibit[] {
  const ofRepeats = repeats.map(({ weakness, occurrences }) => ({
    text: `${weakness.title}: ${occurrences
      .slice(0, SHOWN.quotes)
      .map((it) => occurrenceAsText(it, record, 200, 1))
      .join(' · ')}`,
    citations: occurrences.map(citationOf),
  }));
  // Plain text may show no commands at all, so the model reads it as it stands.
  const pasted = record.sessions.flatMap((session) =>
    (session.format === 'text' ? session.events.slice(0, SHOWN.drawn) : []).flatMap((it) =>
      it.type === 'call' ? [] : citationAt(session, it, it.text, 'person'),
    ),
  );
  const ofQuestion = [...(drawn?.citations.slice(0, SHOWN.drawn) ?? []), ...pasted].map((it) => ({
    text: `A ${drawn?.kind ?? 'line'}. The ${it.speaker}: ${it.quote}`,
    citations: [it],
  }));
  const best = exhibitsIn(record).sort(
    (a, b) => matchesIn(b.text, keywords) - matchesIn(a.text, keywords),
  );
  const [ofCasebook = []] = inParts(best, CASEBOOK_PART, ({ text }) => text);
  return [...ofRepeats, ...ofQuestion, ...ofCasebook];
}
