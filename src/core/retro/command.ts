import { closest } from 'fastest-levenshtein';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { clip, oneLine } from '../text.ts';

export const USAGE = {
  retro: [
    'retro [QUESTION | SESSION | since 7d]',
    'What went wrong twice or more, and what to do. Paste a terminal block under it to ask about that',
  ],
  corrections: ['corrections', 'What people keep correcting, and whether a rule covers it'],
  audit: ['audit', 'Whether the instructions, hooks and permissions work'],
  propose: [
    'propose ID',
    'Open the pull request for that weakness or task, also below the threshold or after a no',
  ],
  revise: ['revise TEXT', 'On a pull request of mine: reword the change'],
  rate: ['rate SESSION 1-5 [why]', 'With 2 or less, the session is critiqued again'],
  mute: ['mute ID', 'Never propose that weakness. `propose` undoes it'],
  compress: ['compress', 'Shorten "Project-local rules"'],
  status: ['status', 'What the dashboard shows'],
  help: ['help', 'This list'],
} as const;
type Name = keyof typeof USAGE;

export type RetroRequest = { question?: string; session?: string; since?: string };

export type Command =
  | ({ name: 'retro'; paste?: string } & RetroRequest)
  | { name: 'corrections' | 'audit' | 'status' }
  | { name: 'compress' }
  | { name: 'propose' | 'mute'; id: string }
  | { name: 'revise'; text: string }
  | { name: 'rate'; session: string; rating: number; remark: string }
  /** `fault` says what was wrong with the command that was typed. */
  | { name: 'help'; fault?: string };

const TRIGGER = /^\/\s?(?:harnessmith|(?=retro(?:\s|$)))(?:(?<=\/\s?)|\s+|$)/i;
// An id has a digit. A link has a UUID, or ends in an id.
const SESSION =
  /^(?:\S*\/([\da-f]{8}-[\da-f-]{27})\S*|\w+:\/\/\S*\/([\w-]+)\/?|((?=\S*\d)[\w-]{4,}(?:\/[\w-]+)?)(?::\d+)?)$/i;

/** The first line of a paragraph that starts with our name. A quote, a list or code is never one. */
export function commandIn(comment: string): Command | undefined {
  if (!/\/\s?(?:harnessmith|retro)/i.test(comment)) return undefined;
  const text = comment.replace(/^\uFEFF/, '');
  const blocks = fromMarkdown(text).children;
  const paste = blocks.flatMap((block) => (block.type === 'code' ? block.value : [])).join('\n');
  for (const block of blocks) {
    for (const [index, node] of block.type === 'paragraph' ? block.children.entries() : []) {
      if (node.type !== 'text') continue;
      const [start = 0, end = 0] = [node.position?.start.offset, node.position?.end.offset];
      const startsLine = index === 0 || /\n\s*$/.test(text.slice(0, start));
      const found = new RegExp(
        `(?<=${startsLine ? '^|' : ''}\\n)[^\\S\\n]*(?=/\\s?(?:harnessmith|retro)(?:\\s|$))`,
        'i',
      ).exec(text.slice(start, end));
      if (found)
        return parse(
          oneLine(text.slice(start + found.index, block.position?.end.offset)).replace(TRIGGER, ''),
          paste,
        );
    }
  }
  return undefined;
}

/** What follows `retro`, in a comment or on the command line. */
export function retroRequestIn(text: string): RetroRequest {
  const session = sessionIn(text);
  if (session) return { session };
  const [, since, rest = text] =
    /^since\s+(\d+ (?:hour|day|week)s?|\S+?)[,:]?(?:\s+|$)(.*)/is.exec(text) ?? [];
  return { since, question: clip(rest, 2000) || undefined };
}

function parse(line: string, paste: string): Command {
  const [typed = '', ...args] = line.split(' ');
  const name = typed.toLowerCase().replace(/[.,:!?]$/, '');
  const [first = '', second = ''] = args.map((arg) => arg.replace(/^`|[`.]+$/g, ''));
  const misused = (it: Name): Command => ({
    name: 'help',
    fault: `That is written \`/harnessmith ${USAGE[it][0]}\`.`,
  });
  switch (name) {
    case 'retro':
      return { name, ...retroRequestIn(args.join(' ')), paste: paste.trim() ? paste : undefined };
    case 'propose':
    case 'mute':
      return /^[\da-f]{4,8}$/i.test(first) ? { name, id: first.toLowerCase() } : misused(name);
    case 'revise':
      return first ? { name, text: clip(args.join(' '), 2000) } : misused(name);
    case 'rate': {
      const session = sessionIn(first) ?? first;
      return /^[1-5](?:\/5)?[,:]?$/.test(second)
        ? { name, session, rating: parseInt(second), remark: clip(args.slice(2).join(' '), 1000) }
        : misused(name);
    }
    case 'corrections':
    case 'audit':
    case 'status':
    case 'compress':
      return { name };
    case 'help':
    case '':
      return { name: 'help' };
    default:
      return {
        name: 'help',
        fault: `I do not know \`${clip(name.replaceAll('`', ''), 40)}\`. Did you mean \`${closest(name, Object.keys(USAGE))}\`?`,
      };
  }
}

function sessionIn(text: string): string | undefined {
  return SESSION.exec(text.replace(/^[`<]|[`>]$/g, ''))
    ?.slice(1)
    .find(Boolean);
}
