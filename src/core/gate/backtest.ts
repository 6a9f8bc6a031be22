import { uniq } from 'es-toolkit';
import { commandsIn } from '../../guard/command.ts';
import {
  type Act,
  blocks,
  entriesFor,
  fixersFor,
  reachesGate,
  refusalOf,
  type Rule,
} from '../../guard/rules.ts';
import { compareText, groupBy } from '../base/lists.ts';
import { hasWord } from '../base/text.ts';
import type { Entry } from '../../guard/rules.ts';
import { reportsFaultsInCode } from '../sessions/error-lines.ts';
import { familiesOf, isUniqueId } from '../sessions/families.ts';
import { type Call, isMarkedFailed, type Session, type SessionEvent } from '../sessions/session.ts';
import { stepsOf } from '../sessions/steps.ts';

const TRIED_SESSIONS = 200;

/** A moment at which a rule would have spoken. */
export type Hit = {
  session: Session;
  event: SessionEvent;
  act: Act;
  /** For a `block` or `protect` rule: the call went wrong. Otherwise a good call was stopped. */
  isMistake: boolean;
  /** It went wrong only as a red test does: the program ran, and found faults in the code. */
  isReport: boolean;
};

export type Backtest = {
  /** The independent ones. */
  sessions: number;
  hits: Hit[];
  /** How often a gate was reached after a matching edit, and let the agent through. */
  passed: number;
};

/** Runs the newest sessions through the guard's own matcher. */
export function backtest(rule: Rule, all: Session[]): Backtest {
  const newest = all.toSorted(
    (a, b) => compareText(b.endedAt ?? '', a.endedAt ?? '') || compareText(a.id, b.id),
  );
  // A subagent's hooks run under its parent's id, so the two share one log.
  const families = [...groupBy(newest, ({ id }) => id.split('/')[0]).values()].slice(
    0,
    TRIED_SESSIONS,
  );
  const inFamily = familiesOf(all);
  const sessions = uniq(families.map(([first]) => inFamily(first).rootId)).length;
  const result: Backtest = { sessions, hits: [], passed: 0 };
  const seen = new Set<string>();

  for (const family of families.reverse()) {
    const log: Entry[] = [];
    let hasChanged = false;
    for (const { session, event, act } of actsIn(family)) {
      const isCopy =
        event.type === 'call' && isUniqueId(event.id) && seen.size === seen.add(event.id).size;
      const refusal = refusalOf([rule], act, () => log);
      const isHit = refusal ?? (act.type === 'edit' && fixersFor([rule], act.paths).length > 0);
      if (isHit && !isCopy) {
        const isMistake = event.type === 'call' && failedFor(rule, session, event);
        const isReport =
          event.type === 'call' &&
          isMistake &&
          reportsFaultsInCode([...event.errors, event.output].join('\n'));
        result.hits.push({ session, event, act, isMistake, isReport });
      }
      if ('require' in rule && reachesGate(rule, act)) {
        if (!refusal && hasChanged && !isCopy) result.passed++;
        hasChanged = false;
      }
      const hasRun =
        event.type === 'call' && event.outcome !== 'denied' && event.outcome !== 'blocked';
      const entries =
        hasRun && !(act.type === 'edit' && isMarkedFailed(event)) ? entriesFor([rule], act) : [];
      hasChanged ||= entries.some(([what]) => what === 'edited');
      log.push(...(refusal?.entries ?? []), ...entries);
    }
  }
  return result;
}

function actsIn(family: Session[]): Pick<Hit, 'session' | 'event' | 'act'>[] {
  const acts = family.flatMap((session) =>
    session.events.flatMap((event, index) => {
      const act = actOf(event, session.events[index + 1], session);
      return act ? { session, event, act } : [];
    }),
  );
  return family.length > 1
    ? acts.sort((a, b) => compareText(a.event.at ?? '', b.event.at ?? ''))
    : acts;
}

function actOf(
  event: SessionEvent,
  next: SessionEvent | undefined,
  { id }: Session,
): Act | undefined {
  if (event.type !== 'call') {
    const endsTurn = event.type === 'reply' && (next === undefined || next.type === 'prompt');
    return endsTurn && !id.includes('/') ? { type: 'stop' } : undefined;
  }
  if (event.kind === 'edit') return { type: 'edit', paths: event.paths };
  return event.command
    ? { type: 'command', command: event.command, hasFailed: event.outcome === 'failed' }
    : undefined;
}

/** In `a && b`, a failure of `b` does not make `a` a mistake. */
function failedFor(rule: Rule, session: Session, call: Call): boolean {
  if (call.outcome === 'denied' || call.outcome === 'blocked') return true;
  const step = stepsOf(session).find((it) => it.call === call);
  if (!step?.hasFailed) return false;
  const said = [...call.errors, call.output].join('\n');
  const named = step.segments.filter(({ program }) => program !== 'cd' && hasWord(said, program));
  return (
    named.length === 0 ||
    named.some(({ words }) => commandsIn(words.join(' ')).some((it) => blocks(rule, it)))
  );
}
