import { sumBy, uniqBy } from 'es-toolkit';
import { table } from '../base/layout.ts';
import { compareText, groupBy } from '../base/lists.ts';
import { withCommas } from '../base/text.ts';
import { type Tally, tallyOf } from '../effect/outcome.ts';
import type { Citation } from '../record/occurrence.ts';
import { argumentsOf } from '../record/story.ts';
import { citationAt } from '../report/citations.ts';
import { code } from '../report/quoting.ts';
import { duration } from '../report/time.ts';
import { isUniqueId, withoutCopies } from '../sessions/families.ts';
import { type Message, messagesIn } from '../sessions/messages.ts';
import { AGENT_NAMES, asksAPerson, type Session, type SessionEvent } from '../sessions/session.ts';
import { endsUnfinished, Step, stepsOf } from '../sessions/steps.ts';
import { basisOf, countIndependent, type History, recentSessions, type Reply } from './history.ts';

/** `known` are the calls whose result the transcript shows: the denominator of `errors`. */
type CallCounts = Record<'calls' | 'known' | 'errors' | 'denials', number> & {
  errorRate: number | null;
};

/** The sessions' calls, without the copies that a fork or a resumed session holds. */
export function distinctSteps(sessions: Session[]): Step[] {
  return uniqBy(sessions.flatMap(stepsOf), ({ call }) => (isUniqueId(call.id) ? call.id : call));
}

function countCalls(steps: Step[]): CallCounts {
  const allowed = steps.filter(({ call }) => call.outcome !== 'denied');
  const known = allowed.filter(({ call, hasFailed }) => hasFailed || call.outcome === 'ok').length;
  const errors = allowed.filter(({ hasFailed }) => hasFailed).length;
  const errorRate = known > 0 ? errors / known : null;
  return { calls: steps.length, known, errors, errorRate, denials: steps.length - allowed.length };
}

/** "42% (5 of 12 with a result)". A denied call, or one whose result is not shown, is in neither count. */
function failuresInWords({ calls, known, errors, errorRate }: CallCounts): string {
  if (errorRate === null) return '';
  return `${percent(errorRate)} (${errors} of ${known}${known < calls ? ' with a result' : ''})`;
}

export function tools(history: History, { since }: { since?: string }): Reply {
  const sessions = recentSessions(history, since);
  const rows = [...groupBy(distinctSteps(sessions), ({ call }) => call.tool)]
    .map(([tool, steps]) => {
      const counts = countCalls(steps);
      const times = steps.flatMap(({ call }) => call.durationMs ?? []).sort((a, b) => a - b);
      const [p50Ms, p90Ms, p99Ms] = [0.5, 0.9, 0.99].map(
        (share) => times[Math.ceil(share * times.length) - 1] ?? null,
      );
      return { tool, ...counts, denialRate: counts.denials / counts.calls, p50Ms, p90Ms, p99Ms };
    })
    .sort((a, b) => b.calls - a.calls || compareText(a.tool, b.tool));
  const cells = rows.map((it) => [
    code(it.tool),
    String(it.calls),
    failuresInWords(it),
    percent(it.denialRate),
    ...[it.p50Ms, it.p90Ms, it.p99Ms].map((ms) => (typeof ms === 'number' ? duration(ms) : '')),
  ]);
  const header = ['Tool', 'Calls', 'Errors', 'Denied', 'p50', 'p90', 'p99'];
  const text = `${table(header, cells) || 'There are no calls.'}\n\n${basisOf(history, sessions)}`;
  return { text, data: { sessions: countIndependent(sessions), tools: rows } };
}

/** Each model's failures and tokens. */
export function byModel(sessions: Session[]): { text: string; rows: object[] } {
  const rows = [...groupBy(sessions, (it) => it.model ?? `unknown (${AGENT_NAMES[it.format]})`)]
    .map(([model, own]) => {
      const counted = own.flatMap(({ tokens }) => tokens ?? []);
      const total = (way: 'input' | 'output'): number | null =>
        counted.length > 0 ? sumBy(counted, (it) => it[way]) : null;
      const counts = { sessions: countIndependent(own), ...countCalls(distinctSteps(own)) };
      return { model, ...counts, inputTokens: total('input'), outputTokens: total('output') };
    })
    .sort((a, b) => b.calls - a.calls);
  const cells = rows.map((it) => [
    code(it.model),
    String(it.sessions),
    String(it.calls),
    failuresInWords(it),
    ...[it.inputTokens, it.outputTokens].map((count) => (count === null ? '' : withCommas(count))),
  ]);
  const header = ['Model', 'Sessions', 'Calls', 'Failed', 'Tokens in', 'Tokens out'];
  return { text: table(header, cells), rows };
}

function percent(rate: number): string {
  return `${Math.round(100 * rate)}%`;
}

// "No, use pnpm", "I told you to…", "why did you…", but not "no problem" or "if it is not there"
const CORRECTION =
  /^(?:no|nope|wait|stop|wrong)\b[,.!:]|^(?:please |and |but |no )?(?:don['’]?t|do not|never|stop|revert|undo)\b|\b(?:I (?:already |just )?(?:told|asked) you|I said|I meant|not what I|why (?:did|are|would|do)(?:n['’]?t)? you|you (?:forgot|missed|broke|skipped|ignored|didn['’]?t|did not|should(?:n['’]?t| not| have)|were supposed|keep|haven['’]?t)|that['’]?s (?:wrong|not (?:right|correct|true)))\b/i;
// A longer prompt is a new task, or pasted text.
const LONGEST_CORRECTION = 600;
// The last sentence of a reply, if it is a question: "Shall I push **now?**"
const LAST_QUESTION = /(?:[^.!?\n]|[.!?](?=\S))+\?(?=[\s*_)]*$)/;

/** Each trend's numerator and denominator, in words. */
export const TRENDS = {
  corrections: [
    'messages that are worded as a correction',
    "people's messages after the agent had started",
  ],
  owner_questions: ['turns that end in a question to a person', 'turns that the agent ended'],
  tool_errors: ['calls that failed', 'calls whose result is known, without the denied ones'],
  denials: ['calls that a person or a policy denied', 'all calls'],
  unfinished_subagents: [
    'subagents that end without a reply or on a failed check',
    'uploaded subagents',
  ],
} as const;

/** `observedAt` is the end of the newest session. */
export type Trends = { observedAt: string; tallies: Record<keyof typeof TRENDS, Tally> };

export function trendsIn(sessions: Session[], observedAt: string): Trends {
  const own = withoutCopies(sessions);
  const followUps = messagesIn(own).filter(({ before }) => before.length > 0);
  const subagents = sessions.filter(({ id, subagent }) => subagent ?? id.includes('/'));
  const { calls, known, errors, denials } = countCalls(distinctSteps(sessions));
  return {
    observedAt,
    tallies: {
      corrections: tallyOf(followUps, isCorrection),
      owner_questions: tallyOf(own.flatMap(turnEndsIn), questionIn),
      tool_errors: { hits: errors, of: known },
      denials: { hits: denials, of: calls },
      unfinished_subagents: tallyOf(subagents, endsUnfinished),
    },
  };
}

function isCorrection({ event, text }: Message): boolean {
  if (event.type === 'call') return !text.endsWith('?');
  return text.length <= LONGEST_CORRECTION && CORRECTION.test(text);
}

function turnEndsIn({ id, format, events }: Session): SessionEvent[] {
  if (id.includes('/') || format === 'text') return [];
  return events.filter((it, index) =>
    it.type === 'call'
      ? asksAPerson(it)
      : it.type === 'reply' && (events[index + 1]?.type ?? 'prompt') === 'prompt',
  );
}

function questionIn(event: SessionEvent): string | undefined {
  if (event.type === 'call') return argumentsOf(event) || event.output || event.tool;
  return LAST_QUESTION.exec(event.text.trim().slice(-300))?.[0];
}

export function questionsIn(session: Session): Citation[] {
  return turnEndsIn(session).flatMap((event) => {
    const question = questionIn(event);
    return question ? citationAt(session, event, question, 'agent') : [];
  });
}
