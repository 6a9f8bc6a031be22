import { closest, distance } from 'fastest-levenshtein';
import { blocksIn, spansIn } from '../base/markdown.ts';
import { clip, oneLine } from '../base/text.ts';

export const USAGE = {
  'retro [QUESTION | SESSION | since 7d]':
    'What went wrong twice or more, and what to do. Paste a terminal block under it to ask about that',
  corrections: 'What people keep correcting, and whether a rule covers it',
  audit: 'Whether the instructions, hooks and permissions work',
  'propose ID [LINE]':
    'Open the pull request for that weakness or task, also below the threshold or after a no. With LINE, that line is the change',
  'show [ID]': 'More of the evidence for that weakness, or for this pull request',
  'replay [ID]': "Try a pull request's line, as it stands now, at the moments of its mistake",
  'revise TEXT': 'On a pull request of mine: reword the change',
  'rate SESSION 1-5 [why]': 'With 2 or less, the model reads that session',
  'mute ID': 'Never propose that weakness. `propose` undoes it',
  'done ID': 'You have dealt with that weakness. It is hidden until it comes back',
  compress: 'Shorten "Project-local rules"',
  status: 'What the dashboard shows',
  help: 'This list',
};
export const FORMS = new Map(Object.keys(USAGE).map((it) => [it.replace(/ .*/, ''), it]));

export type RetroRequest = { question?: string; session?: string; since?: string };

type Muting = { name: 'mute' | 'done'; id: string };

/** A command that changes what the App writes, and so goes through the planner. */
export type OrderCommand =
  | Muting
  | { name: 'propose'; id: string; line?: string }
  | { name: 'revise'; text: string }
  | { name: 'compress' };

export type CommentCommand =
  | OrderCommand
  | ({ name: 'retro'; paste?: string } & RetroRequest)
  | { name: 'corrections' | 'audit' | 'status' }
  | { name: 'show' | 'replay'; id?: string }
  | { name: 'rate'; session: string; rating: number; remark: string }
  /** `fault` says what was wrong with the command that was typed. */
  | { name: 'help'; fault?: string };

export function isOrder(command: CommentCommand): command is OrderCommand {
  return ['propose', 'mute', 'done', 'revise', 'compress'].includes(command.name);
}

/** Whether it hides a weakness. That takes no evidence and no model. */
export function isMute(command?: CommentCommand): command is Muting {
  return command?.name === 'mute' || command?.name === 'done';
}

const NAMED = /^\/\s?(?:harnessmith|retro)[.,:?!]?(?:\s|$)/i;
const OUR_NAME = /^\/\s?(?:harnessmith[.,:?!]?\s*)?/i;
const QUOTING_TAG = /<(\/?)(?:blockquote|code|pre)\b/gi;
// An id has a digit. A link has a UUID, or ends in a long id.
const SESSION =
  /^(?:\S*\/([\da-f]{8}-[\da-f-]{27})\S*|\w+:\/\/\S*\/([\w-]{16,})\/?|((?=\S*\d)[\w-]{4,}(?:\/[\w-]+)?)(?::\d+)?)$/i;
// `since 2026-03-01`, `7d`, `last 2 weeks`, `last week`
const SINCE =
  /^(?:(?:since |last |past )*(\d+ ?(?:[hdw]|(?:hour|day|week)s?))|(?:since )?(?:last|past|this) (day|week)|since (\S+?))[,:]?(?: |$)(.*)/i;

/**
 * Parses the first line that starts with `/harnessmith` or `/retro`.
 * A line in a quote, a list or a code block is never a command.
 */
export function commandIn(comment: string): CommentCommand | undefined {
  const text = comment.replace(/^\uFEFF/, '');
  const lines = text.split(/\r\n?|\n/).map((line) => line.trim());
  const blocks = lines.some((line) => NAMED.test(line)) ? blocksIn(text) : [];
  for (const [place, { type, level, map }] of blocks.entries()) {
    if (type !== 'paragraph_open' || level > 0 || !map) continue;
    const paragraph = lines.slice(...map);
    const index = plainLinesIn(paragraph).find((it) => NAMED.test(paragraph[it] ?? '')) ?? -1;
    const line = paragraph[index];
    if (!line || endsInQuotingTag(lines.slice(0, map[0] + index).join('\n'))) continue;
    const code = blocks.slice(place).filter((it) => it.level === 0 && it.tag === 'code');
    const paste = code.map(({ content }) => content.replace(/\n$/, '')).join('\n');
    return parse(oneLine(line).replace(OUR_NAME, ''), paste);
  }
  return undefined;
}

/** The indexes of the lines that start outside any code span, link or emphasis. */
function plainLinesIn(paragraph: string[]): number[] {
  // The parser gives no positions inside a paragraph, so prefix each line with its index.
  const numbered = paragraph.map((line, index) => `\0${index} ${line}`);
  return spansIn(numbered.join('\n'))
    .filter((it) => it.type === 'text' && it.level === 0 && it.content.startsWith('\0'))
    .map(({ content }) => parseInt(content.slice(1)));
}

function endsInQuotingTag(text: string): boolean {
  return [...text.replace(/`[^`]*`/g, '').matchAll(QUOTING_TAG)].at(-1)?.[1] === '';
}

/** Parses the words after `retro`, in a comment or on the command line. */
export function retroRequestIn(text: string): RetroRequest {
  const question = (rest: string): string | undefined => clip(rest, 2000) || undefined;
  const [, count, unit, other, rest] = SINCE.exec(text) ?? [];
  if (rest !== undefined) return { since: count ?? other ?? `1 ${unit}`, question: question(rest) };
  const [first = '', ...words] = text.split(' ');
  // A question may start with a word such as "sha256".
  const session =
    words.length === 0 || first.length >= 8 ? sessionIn(first.replace(/[,:]$/, '')) : undefined;
  return session ? { session, question: question(words.join(' ')) } : { question: question(text) };
}

function parse(line: string, paste: string): CommentCommand {
  const [typed = '', ...args] = line.split(' ');
  const name = typed.toLowerCase().replace(/[.,:!?]$/, '');
  const [first = '', second = ''] = args.map((arg) => arg.replace(/^`|[`.]+$/g, ''));
  const id = /^([\da-f]{4,8})[:,]?$/i.exec(first)?.[1]?.toLowerCase();
  const words = (from: number): string => args.slice(from).join(' ');
  if (name === 'help' || name === '') return { name: 'help' };
  if (name === 'corrections' || name === 'audit' || name === 'status' || name === 'compress')
    return { name };
  if (name === 'retro')
    return { name, ...retroRequestIn(words(0)), paste: paste.trim() ? paste : undefined };
  if (name === 'propose' && id) return { name, id, line: words(1) || undefined };
  if ((name === 'mute' || name === 'done') && id) return { name, id };
  if ((name === 'show' || name === 'replay') && (id || !first)) return { name, id };
  if (name === 'revise' && first) return { name, text: clip(words(0), 2000) };
  if (name === 'rate' && /^[1-5](?:\/5)?[,:]?$/.test(second)) {
    const session = sessionIn(first) ?? first;
    return { name, session, rating: parseInt(second), remark: clip(words(2), 1000) };
  }
  // "Show me what went wrong" is a question.
  if (name === 'show') return parse(`retro ${line}`, paste);
  const usage = FORMS.get(name);
  if (usage) return { name: 'help', fault: `That is written \`/harnessmith ${usage}\`.` };
  // Free text is a question, unless it starts with what looks like a mistyped command.
  const nearest = closest(name, [...FORMS.keys()]);
  const isTypo = distance(name, nearest) <= Math.min(2, name.length - 3) && !line.endsWith('?');
  if (args.length > 0 && !isTypo) return parse(`retro ${line}`, paste);
  const fault = `I do not know \`${clip(name.replaceAll('`', ''), 40)}\`. Did you mean \`${nearest}\`?`;
  return { name: 'help', fault };
}

function sessionIn(text: string): string | undefined {
  const [, uuid, linked, id] = SESSION.exec(text.replace(/^[`<]|[`>]$/g, '')) ?? [];
  return uuid ?? linked ?? id;
}
