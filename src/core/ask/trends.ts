import { type Tally, tallyOf } from '../effect/statistics.ts';
import type { Session } from '../sessions/session.ts';
import { endsUnfinished } from '../sessions/unfinished.ts';
import { followUpsIn, turnsIn, withoutCopies } from './conversation.ts';
import { countCalls, distinctSteps } from './tools.ts';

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
  const subagents = sessions.filter(({ id, subagent }) => subagent ?? id.includes('/'));
  const { calls, known, errors, denials } = countCalls(distinctSteps(sessions));
  return {
    observedAt,
    tallies: {
      corrections: tallyOf(followUpsIn(own), ({ correction }) => correction),
      owner_questions: tallyOf(own.flatMap(turnsIn), ({ question }) => question),
      tool_errors: { hits: errors, of: known },
      denials: { hits: denials, of: calls },
      unfinished_subagents: tallyOf(subagents, endsUnfinished),
    },
  };
}
