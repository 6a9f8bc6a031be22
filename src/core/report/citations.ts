import { clip, oneLine } from '../base/text.ts';
import { type Citation, type Occurrence, wentWrong } from '../record/occurrence.ts';
import type { Session, SessionEvent } from '../sessions/session.ts';
import { code } from './quoting.ts';

const LONGEST_QUOTE = 160;

export function citationOf(occurrence: Occurrence): Citation {
  const { session, line, quote, speaker } = occurrence;
  const subject =
    occurrence.kind === 'call' &&
    wentWrong(occurrence.call) &&
    occurrence.call.output &&
    occurrence.call.text;
  const lead = subject ? `${clip(oneLine(subject), 60)} → ` : '';
  return { session: session.id, line, speaker, quote: lead + clip(quote, 300) };
}

export function citationAt(
  { id }: Session,
  { line }: SessionEvent,
  text: string,
  speaker: Citation['speaker'],
): Citation {
  return { session: id, line, quote: clip(oneLine(text), 300), speaker };
}

/** Those that may be shown, and so kept. */
export function quotable(citations: Citation[], quotesPeople: boolean): Citation[] {
  return citations.filter(({ speaker }) => quotesPeople || speaker === 'tool');
}

export function cite({ session, line, quote, speaker }: Citation, quotesPeople: boolean): string {
  const place = code(
    session.startsWith('change ')
      ? `CI on ${clip(session.slice(7), 60)}`
      : `${shortId(session)}:${line}`,
  );
  const isShown = quotesPeople || speaker === 'tool';
  return `${place} ${isShown ? code(clip(oneLine(quote), LONGEST_QUOTE)) : `(the ${speaker}'s words are not quoted here)`}`;
}

/** A prefix that finds the session's file. A version 7 UUID starts with the time, so it needs more. */
export function shortId(id: string): string {
  const length = (part: string): number =>
    /^\w{8}-\w{4}-7/.test(part) ? 13 : /^\w{8}-\w{4}-/.test(part) ? 8 : 30;
  return id
    .split('/')
    .map((part) => part.slice(0, length(part)))
    .join('/');
}
