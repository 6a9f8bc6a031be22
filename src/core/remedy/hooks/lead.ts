import { type Finding, originOf, type RuleFinding } from '../../findings/finding.ts';
import type { Hit } from './backtest.ts';
import type { HookDraft } from './hook-change.ts';

/** A weakness that shows only against the harness, so that no session's own findings can show it. */
export type Lead = { title: string; findings: Finding[]; hook: HookDraft; ignoredAt?: string };

export function findingAt(
  { session, event }: Hit,
  cause: string,
  description: string,
  quote: string,
): RuleFinding {
  return {
    foundBy: 'rule',
    cause,
    description,
    severity: 'moderate',
    session: originOf(session),
    line: event.line,
    at: event.at,
    callId: event.type === 'call' ? event.id : undefined,
    quote,
    speaker: 'tool',
    cost: { calls: 0, ms: 0, interventions: 0 },
  };
}
