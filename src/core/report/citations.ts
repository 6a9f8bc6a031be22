import { uniq, uniqBy } from 'es-toolkit';
import { clip, oneLine } from '../base/text.ts';
import type { Reader } from '../door.ts';
import { type Citation, type Occurrence, wentWrong } from '../record/occurrence.ts';
import type { Session, SessionEvent } from '../sessions/session.ts';
import { commandAtFault } from './beats.ts';
import { code } from './quoting.ts';

const LONGEST_QUOTE = 160;

export function citationOf(occurrence: Occurrence): Citation {
  const { session, line, quote, speaker } = occurrence;
  const cited = { session: session.id, line, speaker, quote: clip(quote, 300) };
  if (occurrence.kind === 'ci') return { ...cited, failure: cited.quote };
  if (occurrence.kind === 'message' || !wentWrong(occurrence.call)) return cited;
  const { call } = occurrence;
  const withError = (command: string): string => `${clip(oneLine(command), 60)} → ${cited.quote}`;
  return call.output
    ? { ...cited, quote: withError(call.text), failure: withError(commandAtFault(call)) }
    : { ...cited, failure: commandAtFault(call) };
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
export function quotable(citations: Citation[], to: Reader): Citation[] {
  if (to !== 'public') return citations;
  return citations.flatMap((it) => (it.failure ? { ...it, quote: it.failure } : []));
}

export function cite(citation: Citation, to: Reader): string {
  const { session, line, speaker } = citation;
  const place = code(
    session.startsWith('change ')
      ? `CI on ${clip(session.slice(7), 60)}`
      : `${shortId(session)}:${line}`,
  );
  const quote = quotable([citation], to)[0]?.quote;
  const what = speaker === 'tool' ? 'the command is' : `the ${speaker}'s words are`;
  return `${place} ${quote ? code(clip(oneLine(quote), LONGEST_QUOTE)) : `(${what} not quoted here)`}`;
}

/** A list, to put under a line, of a few citations. They are from different sessions where there are several. */
export type Quotes = (all: Citation[], count?: number) => string;

/** For a text that must record what it cites. */
export function citing(to: Reader): { quotes: Quotes; citations: Citation[] } {
  const citations: Citation[] = [];
  const quotes: Quotes = (all, count = 3) => {
    const some = uniq([...uniqBy(all, ({ session }) => session), ...all]).slice(0, count);
    citations.push(...some);
    return some.map((it) => `\n  - ${cite(it, to)}`).join('');
  };
  return { quotes, citations };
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
