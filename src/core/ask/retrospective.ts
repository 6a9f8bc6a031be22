import { unique, uniqueBy } from '../base/lists.ts';
import { countSources, type Finding } from '../findings/finding.ts';
import { ModelError, orModelError } from '../model.ts';
import { decisionsIn } from '../proposals/proposal.ts';
import { withoutRoutine } from '../remedy/weakness.ts';
import { citationAt, citationOf, quotable } from '../report/citations.ts';
import type { Session } from '../sessions/session.ts';
import { errorsIn } from './conversation.ts';
import { explain, type Item } from './explain.ts';
import { analysisOf, type History, recentSessions, type Reply } from './history.ts';
import { draw, type Drawn, matchesIn } from './question.ts';
import type { Retrospective } from './retrospective-record.ts';
import { type Repeat, retrospectiveText } from './retrospective-text.ts';
import { type RetroTarget, type Scope, scopeOf } from './scope.ts';

const SHOWN = { weaknesses: 5, quotes: 4, drawn: 40, tasks: 30 };
const USUAL_QUESTION = 'What went wrong more than once, why, and what should change?';

/** `isPaste`: the session is a pasted terminal block, in which one failure is the whole point. */
export async function retrospective(
  history: History,
  subject: RetroTarget & { isPaste?: boolean },
): Promise<Reply & { data: Retrospective }> {
  const { harness, model, quotesPeople, now } = history;
  const { question, isPaste } = subject;
  const scope = scopeOf(history, subject);
  // The rest of the window says more about each cause and its cure.
  const sessions = unique([...recentSessions(history), ...scope.sessions]);
  const { weaknesses, groups } = await analysisOf(history, sessions, {
    decisions: decisionsIn(history.app?.proposals ?? [], harness),
    isWanted: () => true,
  });

  const drawn = isPaste
    ? pasted(scope.sessions)
    : question
      ? draw(question, scope.sessions, harness)
      : undefined;
  const all = (isPaste ? weaknesses : withoutRoutine(weaknesses))
    .map((weakness) => ({ weakness, findings: weakness.findings.filter((it) => isIn(scope, it)) }))
    .filter(
      (it) =>
        it.findings.length >= (isPaste || (drawn && subject.pullRequest) ? 1 : 2) &&
        (isPaste || !drawn || isAbout(drawn, it)),
    )
    .sort((a, b) => weightOf(b) - weightOf(a));
  const repeats = all.slice(0, SHOWN.weaknesses);
  const items = itemsFor(repeats, drawn, scope.sessions);
  const context = { sessions: scope.sessions, harness, quotesPeople };
  const asked =
    question ??
    (isPaste ? 'Why did this fail, and how could the harness prevent it?' : USUAL_QUESTION);
  const result =
    model && items.length > 0
      ? await orModelError(explain(asked, items, context, model))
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
    analysed: { sessions, groups },
  };
  const { text, citations } = retrospectiveText(review, history);
  const data = {
    at: now.toISOString(),
    question,
    sessionIds: scope.sessions.map(({ id }) => id),
    commit: history.commit,
    weaknesses: repeats.map(({ weakness: { id, title, causes } }) => ({ id, title, causes })),
    citations: quotable(citations, quotesPeople),
    task: explanation?.task && {
      ...explanation.task,
      citations: explanation.task.citations.map((it) => ({
        ...it,
        quote: quotesPeople ? it.quote : '',
      })),
    },
    text,
  };
  return { text, data };
}

function isIn({ sessions, ciRuns }: Scope, finding: Finding): boolean {
  return finding.foundBy === 'ci'
    ? ciRuns.some(({ url }) => url === finding.ci.url)
    : sessions.some(({ id }) => id === finding.session.id);
}

function isAbout({ keywords, citations, kind }: Drawn, { weakness, findings }: Repeat): boolean {
  const isDrawn = ({ session, line }: Finding): boolean =>
    citations.some((it) => it.session === session.id && Math.abs(it.line - line) <= 1);
  if (kind !== 'failed call') return findings.some(isDrawn);
  return keywords.length === 0 || matchesIn(weakness.title, keywords) > 0 || findings.some(isDrawn);
}

/** Something can be done about it, and then how often it happened. */
function weightOf({ weakness, findings }: Repeat): number {
  return countSources(findings) * (weakness.change ? 2 : weakness.verdict === 'tell' ? 1 : 0.5);
}

function pasted(sessions: Session[]): Drawn {
  const citations = sessions.flatMap(errorsIn);
  return { kind: 'failed call', keywords: [], citations, total: citations.length };
}

function itemsFor(repeats: Repeat[], drawn: Drawn | undefined, sessions: Session[]): Item[] {
  const ofRepeats = repeats.flatMap(({ weakness, findings }) =>
    findings.slice(0, SHOWN.quotes).map((it) => {
      const recovery = it.foundBy === 'failure' && it.recovery;
      const cure = recovery ? `. Then this worked: ${recovery.subject}` : '';
      return { label: weakness.title + cure, citation: citationOf(it) };
    }),
  );
  const label = drawn ? 'Pasted text' : 'Task';
  const prompts = sessions.flatMap((session) => {
    const { events, format } = session;
    // Plain text may show no commands at all, so the model reads it as it stands.
    const text = format === 'text' ? events.slice(0, SHOWN.drawn) : [];
    const task = events.filter((it) => it.type === 'prompt' && it.author === 'person').slice(0, 1);
    return (drawn ? text : task)
      .filter((it) => it.type !== 'call')
      .map((it) => ({ label, citation: citationAt(session, it, it.text, 'person') }));
  });
  const ofQuestion =
    drawn?.citations
      .slice(0, SHOWN.drawn)
      .map((citation) => ({ label: `A ${drawn.kind}`, citation })) ?? [];
  return uniqueBy(
    [...ofRepeats, ...ofQuestion, ...prompts.slice(0, SHOWN.tasks)],
    ({ citation }) => `${citation.session} ${citation.line}`,
  );
}
