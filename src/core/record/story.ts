import { commandsIn } from '../../guard/command.ts';
import { clipMiddle, oneLine, plural } from '../base/text.ts';
import { type Call, isMarkedFailed, type SessionEvent } from '../sessions/session.ts';
import { onlyLook } from '../shell/roles.ts';

/** About 15,000 tokens. A longer session becomes several parts. */
const PART_LENGTH = 55_000;
const SHOWN = {
  person: 1500,
  task: 500,
  finalReply: 700,
  reply: 160,
  command: 200,
  failure: 300,
  output: 300,
  look: 60,
};
const SHOWN_LOOKS = 5;
const SLOW_MS = 60_000;

/** Some of a session as the model reads it, and how many of the session's events that covers. */
export type DigestPart = { text: string; through: number };

/** The session from event number `from` on. Each entry opens with its line. */
export function digestOf(events: SessionEvent[], from = 0): DigestPart[] {
  const parts: DigestPart[] = [];
  for (const { text, through } of entriesOf(events, from)) {
    const last = parts.at(-1);
    if (last && last.text.length + text.length < PART_LENGTH)
      Object.assign(last, { text: `${last.text}\n${text}`, through });
    else
      parts.push({ text: [...opening(events, last?.through ?? from), text].join('\n'), through });
  }
  return parts;
}

/** The number of the event from which the rest of a session takes at most `length` characters. */
export function lastEventsOf(events: SessionEvent[], length: number): number {
  let left = length;
  return [...entriesOf(events, 0)].findLast(({ text }) => (left -= text.length) < 0)?.through ?? 0;
}

/** A later part needs to know the task, and where the agent stood. */
function opening(events: SessionEvent[], start: number): string[] {
  const cuts = '(… marks cut text. What was read or written is left out.)';
  if (start === 0) return [cuts];
  const earlier = events.slice(0, start);
  const task = earlier.find((event) => event.type === 'prompt');
  const reply = earlier.findLast((event) => event.type === 'reply');
  return [
    cuts,
    `(${plural(start, 'earlier event')} are not shown.)`,
    ...(task ? [`(The first prompt was: ${shorten(task.text, SHOWN.task)})`] : []),
    ...(reply ? [`(The agent last said: ${shorten(reply.text, SHOWN.task)})`] : []),
  ];
}

function* entriesOf(events: SessionEvent[], from: number): Generator<DigestPart> {
  let looks: Call[] = [];
  for (const [offset, event] of events.slice(from).entries()) {
    const through = from + offset + 1;
    const next = events[through];
    if (!isLook(event)) yield { text: `[${event.line}] ${describe(event, next)}`, through };
    else if (looks.push(event) && !(next && isLook(next))) {
      yield { text: describeLooks(looks), through };
      looks = [];
    }
  }
}

/** A read or a search that worked, or a poll of a running command. */
function isLook(event: SessionEvent): event is Call & { outcome: 'ok' } {
  if (event.type !== 'call' || event.outcome !== 'ok') return false;
  if (event.kind === 'shell') return onlyLook(commandsIn(event.command ?? ''));
  return event.kind === 'read' || event.kind === 'search' || event.tool === 'write_stdin';
}

function describeLooks(looks: Call[]): string {
  const named = looks.filter(({ tool }) => tool !== 'write_stdin').slice(0, SHOWN_LOOKS);
  const more = looks.length > named.length ? [`${looks.length - named.length} more`] : [];
  return `looked: ${[...named.map((call) => shorten(argumentsOf(call), SHOWN.look)), ...more].join(' · ')}`;
}

function describe(event: SessionEvent, next?: SessionEvent): string {
  if (event.type === 'call') return describeCall(event);
  if (event.type === 'prompt') {
    return event.author === 'person'
      ? `PERSON: ${shorten(event.text, SHOWN.person)}`
      : `TASK: ${shorten(event.text, SHOWN.task)}`;
  }
  // Claims of success and questions come at the end of a turn.
  return `AGENT: ${shorten(event.text, next?.type === 'call' ? SHOWN.reply : SHOWN.finalReply)}`;
}

function describeCall(call: Call): string {
  const { tool, outcome, durationMs = 0, errors, output = '' } = call;
  const time = durationMs >= SLOW_MS ? ` (${Math.round(durationMs / 60_000)} min)` : '';
  const head = `${tool}: ${shorten(argumentsOf(call), SHOWN.command)}${time} => ${outcome}`;
  // The person's reason for a rejection comes last.
  if (outcome === 'denied')
    return `${head}: ${shorten(output.split(/(?=the user said:)/).at(-1) ?? '', SHOWN.task)}`;
  const result =
    isMarkedFailed(call) || errors.length > 0
      ? shorten(errors.slice(0, 3).join(' … ') || output, SHOWN.failure)
      : shorten(output, SHOWN.output);
  return result ? `${head}: ${result}` : head;
}

export function argumentsOf({ command, paths, args }: Call): string {
  return command ?? [...paths, ...Object.values(args)].join(' ');
}

function shorten(text: string, limit: number): string {
  return oneLine(clipMiddle(oneLine(text), limit));
}
