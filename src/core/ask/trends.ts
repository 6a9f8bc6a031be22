import { type Tally, tallyOf } from '../effect/outcome.ts';
import type { Citation } from '../record/occurrence.ts';
import { argumentsOf } from '../record/story.ts';
import { citationAt } from '../report/evidence.ts';
import { withoutCopies } from '../sessions/families.ts';
import { type Message, messagesIn } from '../sessions/messages.ts';
import { asksAPerson, type Session, type SessionEvent } from '../sessions/session.ts';
import { endsUnfinished } from '../sessions/steps.ts';
import { countCalls, distinctSteps } from './tools.ts';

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
