import { bullets, paragraphs, section, sentences } from '../base/layout.ts';
import { uniqueBy } from '../base/lists.ts';
import { clip, numbered, plural } from '../base/text.ts';
import { modelFault } from '../door.ts';
import { placeOf } from '../harness/places.ts';
import { sharesKey } from '../ledger/identity.ts';
import { occurrencesAbout, type Weakness } from '../ledger/weakness.ts';
import { ModelError } from '../model.ts';
import { isDismissed } from '../proposals/dismissals.ts';
import { isDeclined } from '../proposals/proposal.ts';
import { isMuted, NO_WISHES } from '../proposals/wishes.ts';
import {
  type Citation,
  countSources,
  countSourcesSince,
  type Occurrence,
  sourceNoun,
} from '../record/occurrence.ts';
import { citationOf, cite } from '../report/citations.ts';
import { changeInWords } from '../report/pull-request.ts';
import { code, prose, sentence } from '../report/quoting.ts';
import { dateRange, timeSection } from '../report/time.ts';
import type { Session } from '../sessions/session.ts';
import type { Explanation } from './explain.ts';
import { basisOf, countIndependent, type History, recentSessions } from './history.ts';
import type { SessionReview } from './one-session.ts';
import { type Drawn, subjectOf } from './question.ts';
import type { Scope } from './scope.ts';

/** So many earlier retrospectives have their weaknesses counted again. */
export const REMEMBERED = 10;
const QUOTES = { ofRepeat: 2, ofPoint: 3, ofQuestion: 5 };

/** A weakness, with those of its occurrences that are in the scope. */
export type Repeat = { weakness: Weakness; occurrences: Occurrence[] };

/** All that a retrospective has found, before it is put into words. */
export type Review = {
  question?: string;
  isPaste?: boolean;
  scope: Scope;
  repeats: Repeat[];
  /** Those beyond the first few. */
  unlisted: number;
  drawn?: Drawn;
  explanation?: Explanation;
  modelError?: ModelError;
  /** If the scope is one session. */
  session?: SessionReview;
  /** The scope and the rest of the window, which show what has recurred since the last time. */
  analysed: { sessions: Session[]; weaknesses: Weakness[] };
};

export function retrospectiveText(
  review: Review,
  history: History,
): { text: string; citations: Citation[] } {
  const { scope, repeats, unlisted, drawn, explanation, modelError } = review;
  const citations = [...(review.session?.citations ?? [])];
  /** From different sessions where there are several. */
  function quotes(all: Citation[], count: number, indent = '   '): string {
    const some = [...new Set([...uniqueBy(all, ({ session }) => session), ...all])].slice(0, count);
    citations.push(...some);
    return some.map((it) => `\n${indent}- ${cite(it, history.to)}`).join('');
  }

  const { points = [], task } = explanation ?? {};
  const isVague = !drawn && subjectOf(review.question ?? '').length === 0;
  const unseen = [
    scope.unseen,
    modelError &&
      `what the model makes of it (${modelFault(modelError.message, history.to).slice(0, -1)})`,
    history.model &&
      history.to === 'public' &&
      scope.sessions.length > 0 &&
      "a way to show the model's own answer here, which `harnessmith retro` prints in private",
    !history.model && 'what only a model sees, such as a misread request',
  ].flatMap((it) => it || []);
  const causes = points.map(
    (it) =>
      sentences(sentence(it.cause), it.action && sentence(it.action)) +
      quotes(it.citations, QUOTES.ofPoint),
  );
  const record =
    drawn?.citations[0] && countOf(drawn, review) + quotes(drawn.citations, QUOTES.ofQuestion, '');
  const rules = (drawn?.authority ?? [])
    .slice(0, 4)
    .map(({ place }) => `${code(placeOf(place))} ${code(clip(place.line.text, 200))}`);
  const weaknesses = repeats.map(
    (it) => repeatInWords(it, history) + quotes(it.occurrences.map(citationOf), QUOTES.ofRepeat),
  );
  const text = paragraphs(
    review.session?.lead ??
      (explanation?.answer ? `**${prose(explanation.answer)}**` : leadOf(review, history)),
    review.session?.sections,
    section('Root causes', numbered(causes)),
    section('What the record shows', record),
    section('What the harness says', bullets(rules)),
    section(drawn ? 'Weaknesses' : 'What went wrong twice or more', numbered(weaknesses)),
    unlisted > 0 && `And ${unlisted} rarer.`,
    (isVague || drawn?.kind === 'slow call') && timeSection(scope.sessions, history.to),
    task &&
      `### A recurring kind of task\n\n${sentence(task.description)} ${history.app ? `${code(`/harnessmith propose ${task.id}`)} proposes an agent for it, ${code(task.name)}.` : `An agent could take it: ${code(task.name)}.`}${quotes(task.citations, QUOTES.ofPoint, '')}`,
    isVague && sinceEarlier(review.analysed, history),
    basisOf(history, scope.sessions, unseen, scope.ciRuns.length),
  );
  return { text, citations };
}

function leadOf(review: Review, history: History): string {
  const { scope, drawn, question, isPaste } = review;
  if (scope.sessions.length + scope.ciRuns.length === 0)
    return `**I have nothing to go on:** no session or CI run belongs to ${prose(scope.name)}.`;
  const repeats = review.repeats.filter(
    ({ weakness }) =>
      !isMuted(weakness, history.app?.wishes ?? NO_WISHES) &&
      !isDismissed(weakness, history.harness),
  );
  const ripe = repeats.flatMap(({ weakness }) =>
    weakness.sources >= history.harness.settings.threshold ? (weakness.change ?? []) : [],
  );
  const first = repeats[0]?.weakness;
  if (!drawn && subjectOf(question ?? '').length > 0 && !first)
    return `**I cannot answer that:** nothing in the record matches its words.${history.model ? '' : ' A model could read the record for it.'}`;
  if (!drawn && subjectOf(question ?? '').length === 0) {
    const note = question
      ? ' Your words did not narrow the evidence, so this covers all of it.'
      : '';
    if (ripe[0])
      return `**${plural(ripe.length, 'change')} to the harness ${ripe.length > 1 ? 'are' : 'is'} worth making.** ${ripe.length > 1 ? 'First,' : 'It is'} ${changeInWords(ripe[0])}${note}`;
    const failure = review.modelError ?? history.ledger.failure;
    if (failure)
      return `**No change is certain, and the model's judgement is missing.** ${sentence(modelFault(failure.message, history.to))}${note}`;
    if (!first)
      return `**Nothing is worth changing:** I saw nothing new go wrong twice in ${prose(scope.name)}.${note}`;
    return `**Nothing is worth changing in the harness${repeats.some(({ weakness }) => weakness.change) ? ' yet' : ''}.** The main thing that recurs: ${sentence(first.title)}${note}`;
  }

  const top = drawn?.citations[0];
  if (top && drawn.authority) return authorityInWords(drawn);
  if (top && drawn.kind === 'slow call')
    return `**The slowest call** was ${cite(top, history.to)}.`;
  if (first)
    return `**${sentence(first.title)}**${first.change ? ` The change is ${changeInWords(first.change)}` : ''}`;
  if (top) return '**It happens, but I know of no common cause.** The cases are below.';
  if (isPaste || !drawn)
    return '**I recognised no failed command in it.** Paste the prompt lines too, such as `$ npm test`.';
  const among =
    drawn.total > 0
      ? ` Of the ${drawn.total} that there are, none has a word like ${drawn.keywords.map(code).join(' or ')}.`
      : '';
  return `**The record does not show that:** I found no such ${drawn.kind}.${among}`;
}

function authorityInWords({ authority = [] }: Drawn): string {
  const [grant, ban] = (['grants', 'forbids'] as const).map(
    (stance) => authority.find((it) => it.stance === stance)?.place,
  );
  if (grant && ban)
    return `**The harness seems to say both:** ${code(placeOf(grant))} allows it, and ${code(placeOf(ban))} does not. Agents will ask until one of them goes.`;
  if (ban) return `**They seem right to ask:** ${code(placeOf(ban))} leaves that to a person.`;
  if (grant)
    return `**They seem to ask needlessly:** ${code(placeOf(grant))} already gives them the authority.`;
  return '**I found no line in the harness that lets them go ahead.** If they may, one line that says so should stop the questions.';
}

function countOf({ kind, citations }: Drawn, { scope }: Review): string {
  const sessions = scope.sessions.filter(({ id }) =>
    citations.some(({ session }) => session === id),
  );
  const [noun = '', ...rest] = kind.split(/(?= to )/);
  return `${plural(citations.length, noun)}${rest.join('')}, in ${countIndependent(sessions)} of ${plural(countIndependent(scope.sessions), 'session')}:\n`;
}

function repeatInWords({ weakness, occurrences }: Repeat, history: History): string {
  const sources = countSources(occurrences);
  const others =
    weakness.sources > sources ? `, and in ${weakness.sources - sources} more elsewhere` : '';
  const count = `${plural(occurrences.length, 'time')} in ${plural(sources, sourceNoun(occurrences))}${others}`;
  return `${sentence(weakness.title)} **${count}** (${code(weakness.id)}). ${nextStep(weakness, history)}`;
}

function nextStep(weakness: Repeat['weakness'], record: History): string {
  const { app, harness } = record;
  if (app && isMuted(weakness, app.wishes)) return 'You have muted it.';
  if (isDismissed(weakness, harness)) return 'You have dismissed it.';
  const proposal = app?.proposals.findLast(
    (it) => it.number && !it.withdrawal && sharesKey(it, weakness),
  );
  const history =
    proposal &&
    `${isDeclined(proposal) ? 'You declined' : proposal.merge ? 'You merged' : 'I have proposed'} #${proposal.number}.`;
  if (weakness.verdict !== 'change') return sentences(sentence(weakness.reason), history);
  const { why } = weakness.change;
  const action = `${why ? `${sentence(why)} ` : ''}The change is ${changeInWords(weakness.change)}`;
  const { threshold } = harness.settings;
  const recent = recentSessions(record);
  const isInWindow = weakness.occurrences.some(
    ({ kind, session }) => kind === 'ci' || recent.some(({ id }) => id === session.id),
  );
  const offer = app && isInWindow && `${code(`/harnessmith propose ${weakness.id}`)} opens it.`;
  const caution = weakness.sources < threshold && `That is below the threshold of ${threshold}.`;
  return sentences(action, history ?? sentences(caution, offer));
}

/** Which weaknesses of the last retrospective have recurred. Empty if there was none. */
function sinceEarlier({ sessions, weaknesses }: Review['analysed'], history: History): string {
  const earlier = history.retrospectives
    .slice(-REMEMBERED)
    .filter(({ weaknesses }) => weaknesses.length > 0);
  const after = (time: string): Session[] => sessions.filter(({ endedAt = '' }) => endedAt > time);
  // Asking twice in a row must not hide the one that there is news about.
  const last = earlier.findLast(({ at }) => after(at).length > 0) ?? earlier.at(-1);
  if (!last) return '';
  const title = `Since the last retrospective${dateRange([last.at])}`;
  const newSessions = countIndependent(after(last.at));
  const counts = last.weaknesses.map((it) =>
    countSourcesSince(occurrencesAbout({ keys: [it.id] }, weaknesses), last.at),
  );
  if (newSessions === 0 && !counts.some(Boolean))
    return section(title, 'There are no new sessions, so it is too early to say what recurred.');
  const lines = last.weaknesses.map(
    (it, index) =>
      `${sentence(weaknesses.find(({ id, sources }) => id === it.id && sources > 0)?.title ?? it.title)} ${counts[index] ? `**It recurred** in ${counts[index]} of them.` : 'It has not recurred.'}`,
  );
  return section(title, `In ${plural(newSessions, 'new session')}:\n\n${bullets(lines)}`);
}
