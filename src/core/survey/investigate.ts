import { estimateTokenCount } from 'tokenx';
import { analyse, type Analysis, type Evidence } from '../analyse.ts';
import { groupBy } from '../base/lists.ts';
import { sharesCause } from '../causes/identity.ts';
import type { Topic } from '../causes/topics.ts';
import { critique } from '../findings/critic.ts';
import { lastEventsOf } from '../findings/digest.ts';
import { failuresAmong, type Finding } from '../findings/finding.ts';
import { pullId } from '../findings/reviews.ts';
import { type Model, ModelError, modelText, orModelError } from '../model.ts';
import { faultInText } from '../remedy/limits.ts';
import { lookAt } from '../remedy/looks.ts';
import { unquoteFor } from '../remedy/vetting.ts';
import type { Message } from '../sessions/messages.ts';
import type { Session } from '../sessions/session.ts';
import { casebookOf, partAsText } from './casebook.ts';
import { isSurveyDue, looksDue, stateOf, unreadIn } from './due.ts';
import { harnessAsText } from './entries.ts';
import { givenUp, labelled, unlabelled } from './labels.ts';
import { type Known, NO_SURVEY, type Survey } from './record.ts';
import { secondLook, unanswered } from './second-look.ts';
import { surveyed, topicFor, withTopic } from './topics.ts';

const ROUGHEST = { sessions: 2, characters: 16_000, mishaps: 5 };
const MOST_LOOKS = 16;
// The instructions, and the evidence of a look or a critique
const TOKENS_PER_REQUEST = 2500;

export type Inquiry = Evidence & {
  survey?: Survey;
  known?: Known[];
  now: Date;
  /** A person is waiting, so any news is worth a casebook. */
  isAsked?: boolean;
};

/** One round's result. The caller stores the survey, and each finding with its session. */
export type Round = { survey: Survey; findings: Finding[]; errors: ModelError[] };

/** Whether `investigate` has anything to ask. */
export function hasQuestions(inquiry: Inquiry, analysis: Analysis): boolean {
  const { survey = NO_SURVEY, known = [], now } = inquiry;
  const { messages } = analysis;
  return (
    isSurveyDue(survey, analysis, messages, now) ||
    looksDue(survey, analysis).length > 0 ||
    unlabelled(watchedIn(survey, known), messages).length > 0
  );
}

/** Roughly what a first round sends, for a person who is about to pay for it. */
export async function expectedTokens(evidence: Evidence): Promise<number> {
  const analysis = await analyse(evidence);
  const { parts } = casebookOf(analysis);
  const harness = estimateTokenCount(harnessAsText(evidence.harness, evidence.sessions));
  const looks = looksDue(NO_SURVEY, analysis).length + 2;
  const requests = parts.length + looks + ROUGHEST.sessions;
  const casebook = estimateTokenCount(parts.map((it) => partAsText(it)).join());
  return casebook + (parts.length + looks) * harness + requests * TOKENS_PER_REQUEST;
}

/** Puts to the model whatever is due. A request that fails cancels no other. */
export async function investigate(inquiry: Inquiry, model: Model): Promise<Round> {
  const { survey = NO_SURVEY, now, isAsked } = inquiry;
  const round: Round = { survey: withinWindow(survey, inquiry), findings: [], errors: [] };
  const analysis = await analysed(inquiry, round);
  const { messages } = analysis;
  const hasNews = !survey.last || unreadIn(messages, survey).length > 0;
  if ((isAsked && hasNews) || isSurveyDue(survey, analysis, messages, now)) {
    await critiqueRoughest(round, inquiry, messages, model);
    await takeSurvey(round, inquiry, messages, model);
  }
  await takeLooks(round, inquiry, model);
  await labelMessages(round, inquiry, messages, model);
  return round;
}

/** The weaknesses as they stand after a round. Where the model failed, code's verdict counts. */
export function analysed(inquiry: Inquiry, { survey, findings, errors }: Round): Promise<Analysis> {
  const needsLooks = !errors.some(({ isTemporary }) => isTemporary);
  return analyse({ ...inquiry, findings: [...inquiry.findings, ...findings], survey, needsLooks });
}

/** A false claim of success leaves no failure behind, so a few sessions are read as a story. */
async function critiqueRoughest(
  round: Round,
  inquiry: Inquiry,
  messages: Message[],
  model: Model,
): Promise<void> {
  const { sessions, findings } = inquiry;
  const isOnlyOne = sessions.every(({ rootId }) => rootId === sessions[0]?.rootId);
  const mishaps = groupBy([...failuresAmong(findings), ...messages], ({ session }) => session.id);
  const roughness = ({ id }: Session): number => mishaps.get(id)?.length ?? 0;
  const chosen = sessions
    .filter((it) => isOnlyOne || roughness(it) >= ROUGHEST.mishaps)
    .sort((a, b) => roughness(b) - roughness(a))
    .slice(0, ROUGHEST.sessions)
    .filter(({ id }) => !round.survey.critiqued.includes(id));
  const results = await Promise.all(
    chosen.map((it) =>
      critique(it, model, isOnlyOne ? 0 : lastEventsOf(it.events, ROUGHEST.characters)),
    ),
  );
  round.findings.push(...results.flatMap((it) => it.findings));
  round.errors.push(...results.flatMap(({ error }) => error ?? []));
  const read = chosen.filter((_it, index) => !results[index]?.error?.isTemporary);
  round.survey.critiqued = [...round.survey.critiqued, ...read.map(({ id }) => id)];
}

async function takeSurvey(
  round: Round,
  inquiry: Inquiry,
  messages: Message[],
  model: Model,
): Promise<void> {
  const analysis = await analysed(inquiry, round);
  const { parts, leftOut } = casebookOf(analysis);
  // A dismissal of what code found has no title, since that would hold an error's text.
  const known = (inquiry.known ?? []).map((it) => ({
    ...it,
    title: it.title || (analysis.drafts.find((draft) => sharesCause(draft, it))?.title ?? ''),
  }));
  const harness = harnessAsText(inquiry.harness, inquiry.sessions);
  const unquote = unquoteFor({ ...inquiry, findings: [...inquiry.findings, ...round.findings] });
  const vetted = (title: string): string =>
    faultInText('', modelText(title, 200), inquiry.harness, { isOnlyMatched: true })
      ? ''
      : unquote(modelText(title, 200));
  const failures: ModelError[] = [];
  // One part after another, so that each is told of the topics found so far.
  for (const items of parts) {
    const request = { harness, items, leftOut, known, vetted };
    const topics = await orModelError(surveyed(round.survey.topics, request, model));
    if (topics instanceof ModelError) failures.push(topics);
    else round.survey.topics = topics;
  }
  round.errors.push(...failures);
  if (failures.some(({ isTemporary }) => isTemporary)) return;
  const state = stateOf(await analysed(inquiry, round), messages, inquiry.now);
  const lost = failures[0] && `The last survey is incomplete. ${failures[0].message}`;
  round.survey.last = { ...state, leftOut: lost ?? leftOut };
}

async function takeLooks(round: Round, inquiry: Inquiry, model: Model): Promise<void> {
  const unquote = unquoteFor({ ...inquiry, findings: [...inquiry.findings, ...round.findings] });
  const asked = new Set<string>();
  while (asked.size < MOST_LOOKS) {
    const analysis = await analysed(inquiry, round);
    const due = looksDue(round.survey, analysis).filter(({ id }) => !asked.has(id));
    if (due.length === 0) return;
    const context = { ...analysis, unquote };
    const results = await Promise.all(
      due.map((it) => orModelError(secondLook(it, context, model))),
    );
    for (const [index, draft] of due.entries()) {
      asked.add(draft.id);
      const result = results[index];
      if (result instanceof ModelError) round.errors.push(result);
      if (!result || (result instanceof ModelError && result.isTemporary)) continue;
      const look = result instanceof ModelError ? unanswered(draft, inquiry.harness) : result;
      const struck = [...(lookAt(draft, round.survey.looks)?.struck ?? []), ...look.struck];
      const others = round.survey.looks.filter((it) => !lookAt(draft, [it]));
      round.survey.looks = [...others, { ...look, struck }];
    }
  }
}

async function labelMessages(
  round: Round,
  { known = [] }: Inquiry,
  messages: Message[],
  model: Model,
): Promise<void> {
  for (const batch of unlabelled(watchedIn(round.survey, known), messages)) {
    const watched = watchedIn(round.survey, known);
    const result = await orModelError(labelled(watched, batch, model));
    if (result instanceof ModelError) round.errors.push(result);
    // A session counts as labelled up to a line, so the later batches wait for this one.
    if (result instanceof ModelError && result.isTemporary) return;
    const topics = result instanceof ModelError ? givenUp(watched, batch) : result;
    round.survey.topics = topics.reduce(withTopic, round.survey.topics);
  }
}

function watchedIn({ topics }: Survey, known: Known[]): Topic[] {
  return known.filter(({ isWatched }) => isWatched).map((it) => topicFor(it, topics));
}

/** Without what it holds about sessions that have left the window. */
function withinWindow(survey: Survey, { origins, reviews = [] }: Inquiry): Survey {
  const ids = new Set([...origins.map(({ id }) => id), ...reviews.map((it) => pullId(it.number))]);
  const topics = survey.topics
    .map((topic) => ({
      ...topic,
      marks: topic.marks.filter(({ session }) => ids.has(session.id)),
      labelledTo: Object.fromEntries(
        Object.entries(topic.labelledTo).filter(([id]) => ids.has(id)),
      ),
    }))
    .filter(
      ({ cause, causes, marks, labelledTo }) =>
        marks.length + Object.keys(labelledTo).length > 0 || causes.some((it) => it !== cause),
    );
  return { ...survey, topics, critiqued: survey.critiqued.filter((id) => ids.has(id)) };
}
