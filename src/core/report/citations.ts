import { uniq, uniqBy } from 'es-toolkit';
import { clip, oneLine } from '../base/text.ts';
import type { Reader } from '../door.ts';
import { type Citation, type Deed, type Occurrence, wentWrong } from '../record/occurrence.ts';
import type { Session, SessionEvent } from '../sessions/session.ts';
import { isWork } from '../shell/roles.ts';
import { splitCommand } from '../shell/segments.ts';
import { holds } from '../signs.ts';
import { code } from './quoting.ts';

type Speaker = Citation['speaker'];

export function citationOf(occurrence: Occurrence): Citation {
  const { session, line, quote, speaker } = occurrence;
  const cited = { session: session.id, line, speaker, quote: clip(quote, 300) };
  if (occurrence.kind === 'ci') return { ...cited, failure: cited.quote };
  if (occurrence.kind === 'message' || !wentWrong(occurrence.call)) return cited;
  const { call } = occurrence;
  if (!call.output) return { ...cited, failure: commandAtFault(call) };
  const withError = (command: string): string => `${clip(oneLine(command), 60)} → ${cited.quote}`;
  return { ...cited, quote: withError(call.text), failure: withError(commandAtFault(call)) };
}

export function citationAt({ id }: Session, at: SessionEvent, text: string, by: Speaker): Citation {
  return { session: id, line: at.line, quote: clip(oneLine(text), 300), speaker: by };
}

/** Of a command line, the command that holds one of `about`, or else its only work. */
export function commandAtFault({ kind, text }: Deed, about: string[] = []): string {
  if (kind !== 'shell') return text.split(/ \w+=/)[0] ?? '';
  const parts = splitCommand(text);
  const named = parts.find(({ words }) => about.some((it) => holds(words.join(' '), it)));
  const [only, other] = named ? [named] : parts.filter((it) => parts.length === 1 || isWork(it));
  return only && !other ? withoutMessage(only.words.join(' ')) : '…';
}

/** Later lines are a script, and a commit's message may hold a person's words. */
export function withoutMessage(command: string): string {
  const [first = '', ...others] = command.split(/\n|(?<=\bcommit\b.* -\w*m) /);
  return others.length > 0 ? `${first} …` : first;
}

/** Those that may be shown, and so kept. */
export function quotable(citations: Citation[], to: Reader): Citation[] {
  if (to !== 'public') return citations;
  return citations.flatMap((it) => (it.failure ? { ...it, quote: it.failure } : []));
}

export function quoted(text: string): string {
  return code(clip(oneLine(text), 160));
}

export function cite(citation: Citation, to: Reader): string {
  const { session, line, speaker } = citation;
  const change = changeIn(session);
  const place = code(change ? `CI on ${change}` : `${shortId(session)}:${line}`);
  const quote = quotable([citation], to)[0]?.quote;
  const what = speaker === 'tool' ? 'the command is' : `the ${speaker}'s words are`;
  return `${place} ${quote ? quoted(quote) : `(${what} not quoted here)`}`;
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

/** As a person would look it up: a session's short id, or a change's branch or commit. */
export function sourceName({ session }: Occurrence): string {
  return changeIn(session.id) || shortId(session.id);
}

function changeIn(id: string): string {
  return clip(/^change (.*)/s.exec(id)?.[1] ?? '', 60);
}

/** A prefix that finds the session's file. A version 7 UUID starts with the time, so it needs more. */
export function shortId(id: string): string {
  const uuidStart = /^\w{8}(?:-\w{4}(?=-7)|(?=-\w{4}-))/;
  return id.replace(/[^/]+/g, (part) => uuidStart.exec(part)?.[0] ?? part.slice(0, 30));
}
