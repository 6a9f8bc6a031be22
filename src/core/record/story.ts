import { compact, takeRightWhile } from 'es-toolkit';
import { commandsIn } from '../../guard/command.ts';
import { clipMiddle, oneLine, plural } from '../base/text.ts';
import type { Call, SessionEvent } from '../sessions/session.ts';
import { onlyLook } from '../shell/roles.ts';

/** About 15,000 tokens. A longer session becomes several parts. */
const PART_LENGTH = 55_000;
const SHOWN = { person: 1500, task: 500, finalReply: 700, reply: 160, command: 200, result: 300 };
const LOOKS = { named: 5, characters: 60 };
const SLOW_MS = 60_000;

/** A session as the model reads it, in parts. With `room`, only the end that fits in so many characters. */
export function digestOf(events: SessionEvent[], room = Infinity): string[] {
  const entries = takeRightWhile(entriesOf(events), ({ text }) => (room -= text.length) >= 0);
  const parts: string[] = [];
  for (const { text, start } of entries) {
    const { length } = parts.at(-1) ?? '';
    if (length > 0 && length + text.length < PART_LENGTH) parts.push(`${parts.pop()}\n${text}`);
    else parts.push(`${openingAfter(events.slice(0, start))}\n${text}`);
  }
  return parts;
}

/** A later part needs to know the task, and where the agent stood. */
function openingAfter(earlier: SessionEvent[]): string {
  const task = earlier.find((event) => event.type === 'prompt');
  const reply = earlier.findLast((event) => event.type === 'reply');
  return compact([
    '(… marks cut text. What was read or written is left out.)',
    earlier.length > 0 && `(${plural(earlier.length, 'earlier event')} are not shown.)`,
    task && `(The first prompt was: ${short(task.text, SHOWN.task)})`,
    reply && `(The agent last said: ${short(reply.text, SHOWN.task)})`,
  ]).join('\n');
}

/** One for each event or run of looks, with the number of its first event. */
function entriesOf(events: SessionEvent[]): { text: string; start: number }[] {
  const isInRun = [...events.map(isLook), false];
  return events.flatMap((it, start) => {
    if (!isInRun[start]) return { start, text: `[${it.line}] ${describe(it, events[start + 1])}` };
    if (isInRun[start - 1]) return [];
    const looks = events.slice(start, isInRun.indexOf(false, start)) as Call[];
    const named = looks.filter(({ tool }) => tool !== 'write_stdin').slice(0, LOOKS.named);
    const names = named.map((call) => short(argumentsOf(call), LOOKS.characters));
    if (looks.length > named.length) names.push(`${looks.length - named.length} more`);
    return { start, text: `looked: ${names.join(' · ')}` };
  });
}

/** A read or a search that worked, or a poll of a running command. */
function isLook(event: SessionEvent): boolean {
  if (event.type !== 'call' || event.outcome !== 'ok') return false;
  if (event.kind === 'shell') return onlyLook(commandsIn(event.command ?? ''));
  return event.kind === 'read' || event.kind === 'search' || event.tool === 'write_stdin';
}

function describe(event: SessionEvent, next?: SessionEvent): string {
  if (event.type === 'call') return describeCall(event);
  if (event.type === 'prompt' && event.author === 'person')
    return `PERSON: ${short(event.text, SHOWN.person)}`;
  if (event.type === 'prompt') return `TASK: ${short(event.text, SHOWN.task)}`;
  // Claims of success and questions come at the end of a turn.
  return `AGENT: ${short(event.text, next?.type === 'call' ? SHOWN.reply : SHOWN.finalReply)}`;
}

function describeCall(call: Call): string {
  const { tool, outcome, durationMs = 0, errors, output = '' } = call;
  const time = durationMs >= SLOW_MS ? ` (${Math.round(durationMs / 60_000)} min)` : '';
  const head = `${tool}: ${short(argumentsOf(call), SHOWN.command)}${time} => ${outcome}`;
  // The person's reason for a rejection comes last.
  if (outcome === 'denied')
    return `${head}: ${short(output.split(/(?=the user said:)/).at(-1) ?? '', SHOWN.task)}`;
  const result = short(errors.slice(0, 3).join(' … ') || output, SHOWN.result);
  return result ? `${head}: ${result}` : head;
}

export function argumentsOf({ command, paths, args }: Call): string {
  return command ?? [...paths, ...Object.values(args)].join(' ');
}

/** The start and the end, where a long command or message usually has its point. */
export function short(text: string, room: number): string {
  return oneLine(clipMiddle(oneLine(text), Math.round(room)));
}
