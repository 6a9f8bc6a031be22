import { groupBy, unique } from '../base/lists.ts';
import { clip, clipMiddle, oneLine, plural } from '../base/text.ts';
import { argumentsOf } from '../findings/digest.ts';
import { ciEvidenceIn, type Finding } from '../findings/finding.ts';
import type { Harness } from '../harness/harness.ts';
import { filesLoadedBy, textsLoadedBy } from '../harness/loading.ts';
import { filesAsText, tagged } from '../model.ts';
import type { Message } from '../sessions/messages.ts';
import { redact } from '../sessions/redact.ts';
import { AGENT_NAMES, type Call, type Session } from '../sessions/session.ts';
import { isWork, nameOf } from '../shell/roles.ts';
import { splitCommand } from '../shell/segments.ts';

// How the harness, a finding and a message read to the model.

const LISTED = { files: 40, edits: 2, commands: 4, hooks: 2500 };

/** The instruction files that are always loaded, whole, and the names of the rest. */
export function harnessAsText(harness: Harness, sessions: Session[]): string {
  const byAgent = [
    ...groupBy(
      sessions.filter(({ id, rootId }) => id === rootId),
      (it) => it.format,
    ),
  ];
  const formats = byAgent.length > 0 ? byAgent.map(([format]) => format).sort() : ['text' as const];
  const loaded = textsLoadedBy(formats, harness);
  const onDemand = [...harness.files.keys()].filter((path) => !loaded.has(path));
  const hooks = [...harness.configs]
    .filter(([path]) => /^\.[\w-]+\/.*\.json$/.test(path))
    .map(([path, text]) => `${path}: ${clip(oneLine(redact(text)), LISTED.hooks)}`);
  const lines = [
    ...formats.map(
      (it) =>
        `${AGENT_NAMES[it]} always loads: ${filesLoadedBy(it, harness).join(', ') || 'nothing'}`,
    ),
    `Read only on demand: ${some(onDemand, LISTED.files) || 'nothing'}`,
    ...(hooks.length > 0 ? ["The agents' settings and hooks:", ...hooks] : []),
    filesAsText(loaded),
  ];
  return tagged('harness', lines.join('\n'));
}

export function dayOf(at?: string): string {
  return at?.slice(0, 10) ?? 'undated';
}

/** `room` is how many characters each command or quote may take. */
export function findingAsText(finding: Finding, room: number): string {
  const [ci] = ciEvidenceIn([finding]);
  if (ci)
    return [
      `CI step \`${short(ci.failure.command, room)}\` => ${short(ci.failure.excerpt, room * 3)}`,
      ...(ci.fix ? [`This turned it green: ${short(ci.fix.patch, room * 2)}`] : []),
    ].join(' ');
  const quote = short(finding.quote, room);
  if (finding.foundBy !== 'failure')
    return `${finding.description} (the ${finding.speaker}: ${quote})`;
  const { subject, folder = '.', recovery, differences, remark } = finding;
  const changes = differences.map(({ kind, value }) =>
    value ? `${kind} ${short(value, 60)}` : kind,
  );
  return [
    `\`${short(subject, room)}\`${folder === '.' ? '' : ` in ${folder}`} => ${quote}`,
    recovery && `| then this worked: \`${short(recovery.subject, room)}\``,
    changes.length > 0 && `(differs by: ${changes.join(', ')})`,
    remark && `| a reviewer: ${remark}`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** A message, after what the agent had just done. `room` is how many characters the message may take. */
export function messageAsText(message: Message, room: number): string {
  const { session, before, event, text, review } = message;
  if (review) {
    const where = review.path
      ? ` on ${review.path}, at \`${short(review.diff ?? '', room / 4)}\``
      : '';
    return `(in a review of the agent's pull request${where}) » ${short(text, room)}`;
  }
  if (session.events.find(({ type }) => type === 'prompt') === event && before.length === 0)
    return `(opens the session) » ${short(text, room / 2)}`;
  const calls = before.filter((it) => it.type === 'call');
  const reply = before.findLast((it) => it.type === 'reply');
  const context =
    event.type === 'call'
      ? [`rejecting ${event.tool} ${short(argumentsOf(event), room / 6)}`]
      : [
          ...deedsIn(calls),
          ...(reply && before.at(-1) === reply
            ? [
                `said "…${oneLine(reply.text)
                  .slice(-room / 6)
                  .toWellFormed()}"`,
              ]
            : []),
        ];
  return `${context.length > 0 ? `(agent ${context.join('; ')}) ` : ''}» ${short(text, room)}`;
}

/** What some calls amount to: the last files edited, and the last commands that did any work. */
export function deedsIn(calls: Call[]): string[] {
  const edited = calls.flatMap(({ kind, paths }) => (kind === 'edit' ? paths : [])).reverse();
  const commands = calls.flatMap(({ command = '' }) =>
    splitCommand(command).filter(isWork).map(nameOf),
  );
  const ran = unique(commands.reverse()).slice(0, LISTED.commands).reverse();
  const names = unique(edited.map((path) => path.slice(path.lastIndexOf('/') + 1)));
  return [
    ...(names.length > 0 ? [`edited ${some(names, LISTED.edits)}`] : []),
    ...(ran.length > 0 ? [`ran ${clip(ran.join(', '), 100)}`] : []),
  ];
}

function some(names: string[], count: number): string {
  const more = names.length > count ? [plural(names.length - count, 'other')] : [];
  return [...names.slice(0, count), ...more].join(', ');
}

/** The start and the end, where a long command or message usually has its point. */
export function short(text: string, limit: number): string {
  return oneLine(clipMiddle(oneLine(text), limit));
}
