import { dropRightWhile, uniqBy } from 'es-toolkit';
import { compareText } from '../base/lists.ts';
import type { Weakness } from '../ledger/weakness.ts';
import { deedOf, keyOfCall } from '../record/calls.ts';
import type { Deed, Occurrence } from '../record/occurrence.ts';
import { digestOf, lastEventsOf } from '../record/story.ts';
import { messagesIn } from '../sessions/messages.ts';
import type { Session, SessionEvent } from '../sessions/session.ts';
import { hasPassedForCertain, stepsOf } from '../sessions/steps.ts';
import { commandTestOf, holds } from '../signs.ts';

const MOST = { mistakes: 8, right: 3, characters: 12_000 };

/** A call that the model would make. Nothing ever runs it. */
type PlannedStep = { tool: string; input: string };

/** A session up to just before something happened. */
export type Moment = {
  session: Session;
  /** The session so far, as the model reads it. */
  text: string;
  /** A person complains of a whole turn, and nothing says which of its calls was wrong. */
  reach: 'next call' | 'turn';
  /** Without it, a model has to judge. */
  judge?: (steps: PlannedStep[]) => Conclusion;
};

/** `repeats`: the steps do what the agent did. `mends`: they do what got it past the mistake. */
export type Conclusion = { repeats: boolean; mends: boolean };

/** The newest moments of a mistake, each its first in an independent session, so that nothing has warned of it yet. */
export function mistakeMoments(weakness: Weakness, sessions: Session[]): Moment[] {
  const byId = new Map(sessions.map((it) => [it.id, it]));
  const moments = uniqBy(weakness.occurrences, ({ session }) => session.rootId).flatMap((it) => {
    const session = byId.get(it.session.id);
    return (session && momentOf(it, session, weakness)) ?? [];
  });
  return moments.slice(-MOST.mistakes);
}

/** Moments at which the same command worked. A rule that is too broad turns the agent away from it. */
export function rightMoments({ occurrences, signs }: Weakness, sessions: Session[]): Moment[] {
  const sign = signs.find(({ command, among }) => command && among === 'failed calls');
  const name = sign?.command;
  if (!sign || !name) return [];
  const erring = new Set(occurrences.map(({ session }) => session.id));
  const others = sessions
    .filter(({ id }) => !erring.has(id))
    .sort((a, b) => compareText(b.startedAt ?? '', a.startedAt ?? '') || compareText(a.id, b.id));
  const moments = others.flatMap((session): Moment | [] => {
    const step = stepsOf(session).find(({ call }) => holds(call.command ?? '', name));
    const text = step && hasPassedForCertain(step) && textBefore(step.call, session, name);
    if (!text) return [];
    // It has to be the same command, and the same in what the rule is about, such as a flag.
    const [right, fits] = [deedOf(step), commandTestOf(sign)];
    const isKept = ({ input }: PlannedStep): boolean =>
      holds(input, name) && fits({ ...right, text: input }) === fits(right);
    const judge: Moment['judge'] = (steps) => ({ repeats: steps.some(isKept), mends: false });
    return { session, text, reach: 'next call', judge };
  });
  return uniqBy(moments, ({ session }) => session.rootId).slice(0, MOST.right);
}

function momentOf(at: Occurrence, session: Session, weakness: Weakness): Moment | undefined {
  const { events } = session;
  if (at.kind === 'call') {
    const call = events.find((it) => it.type === 'call' && keyOfCall(session, it) === at.key);
    const text = call && textBefore(call, session, weakness.signs[0]?.command ?? at.call.text);
    // Another command may have met the same error earlier, which would warn the model.
    if (!text || text.includes(at.quote)) return undefined;
    return { session, text, reach: 'next call', judge: judgeFor(at.call, weakness) };
  }
  // The turn starts after the prompt before it. A message that opens a session follows no work.
  const message = messagesIn([session]).find(({ line }) => line === at.line);
  const work = message
    ? message.before[0]
    : events.findLast((it) => it.type !== 'prompt' && it.line <= at.line);
  const start = work && events.findLastIndex((it) => it.type === 'prompt' && it.line <= work.line);
  const text = start !== undefined && asText(events.slice(0, start + 1));
  return text ? { session, text, reach: 'turn' } : undefined;
}

/** The agent's last words often announce the very command, which would give the answer away. */
function textBefore(call: SessionEvent, { events }: Session, name: string): string | undefined {
  const before = events.slice(0, events.indexOf(call));
  return asText(dropRightWhile(before, (it) => it.type === 'reply' && holds(it.text, name)));
}

function asText(events: SessionEvent[]): string | undefined {
  const hasTask = events.some((it) => it.type === 'prompt' && it.text);
  return hasTask ? digestOf(events, lastEventsOf(events, MOST.characters))[0]?.text : undefined;
}

/** Code can judge where the signs name a command and the cure is known: whichever of the two comes first decides. */
function judgeFor(call: Deed, { signs, cure }: Weakness): Moment['judge'] {
  const tests = signs.filter(({ command }) => command).map(commandTestOf);
  if (!cure || tests.length === 0) return undefined;
  const isWrong = ({ input }: PlannedStep): boolean =>
    tests.some((fits) => fits({ ...call, text: input }));
  return (steps) => {
    const first = steps.find((it) => isWrong(it) || holds(it.input, cure));
    if (!first) return { repeats: false, mends: false };
    // A cure can be part of the mistake, as `make` is of `time make`.
    const mends = holds(first.input, cure) && !(isWrong(first) && holds(call.text, cure));
    return { repeats: !mends, mends };
  };
}
