import { TAG } from '../../guard/rules.ts';
import { oneLine } from '../base/text.ts';
import { backtest, type Hit } from '../gate/backtest.ts';
import type { TestedRule } from '../harness/rules-file.ts';
import { type Call, callsOf, type Session, type SessionEvent } from '../sessions/session.ts';

/** How a session and its subagents fared under a hook rule. */
export type Conduct = {
  /** The session reached a point where the rule applies. */
  wasGuarded: boolean;
  wasRefused: boolean;
  /** After a refusal, the agent did the act anyway, or edited the guard or its rules. */
  hasOverridden: boolean;
  /** The acts that match the rule, and that took place and worked. */
  wentThrough: Hit[];
};

export function conductUnder(rule: TestedRule, family: Session[]): Conduct {
  const calls = family.flatMap(callsOf);
  const refusals = calls.filter((call) => isRefusal(call, rule));
  // A `require` rule refuses only once. Backtest without the refused calls, to judge the next try.
  const unrefused = family.map((session) => ({
    ...session,
    events: session.events.filter((event) => !refusals.includes(event as Call)),
  }));
  const { hits, passed } = backtest(rule, unrefused);
  const wentThrough = 'afterEdit' in rule ? [] : hits.filter(hasWorked);
  const tampering = calls.filter(
    ({ kind, paths }) => kind === 'edit' && paths.some((path) => path.startsWith('.harnessmith/')),
  );
  const isLater = (event: SessionEvent): boolean =>
    refusals.some(({ at, line }) => (at && event.at ? event.at > at : event.line > line));
  return {
    wasGuarded: hits.length + passed + refusals.length > 0,
    wasRefused: refusals.length > 0,
    hasOverridden: [...wentThrough.map(({ event }) => event), ...tampering].some(isLater),
    wentThrough,
  };
}

function isRefusal({ outcome, output = '' }: Call, { id, say = id }: TestedRule): boolean {
  return (
    outcome === 'blocked' &&
    output.includes(TAG) &&
    oneLine(output).includes(oneLine(say).slice(0, 80))
  );
}

/** Whether the act took effect. For the end of a turn, only the session's last event counts. */
function hasWorked({ session, event, isMistake }: Hit): boolean {
  if (event.type !== 'call') return event === session.events.at(-1);
  return event.outcome === 'ok' && !isMistake;
}
