import { clip } from '../base/text.ts';
import { failuresIn } from '../record/calls.ts';
import type { Citation } from '../record/occurrence.ts';
import { argumentsOf } from '../record/story.ts';
import { citationAt, citationOf } from '../report/citations.ts';
import { type Message, messagesIn } from '../sessions/messages.ts';
import { callsOf, type Session, type SessionEvent } from '../sessions/session.ts';

const ASKING_TOOL = /^(?:AskUserQuestion|request_user_input|ask_user|question)$/i;
// "No, use pnpm", "I told you to…", "why did you…", but not "no problem" or "if it is not there"
const CORRECTION =
  /^(?:no|nope|wait|stop|wrong)\b[,.!:]|^(?:please |and |but |no )?(?:don['’]?t|do not|never|stop|revert|undo)\b|\b(?:I (?:already |just )?(?:told|asked) you|I said|I meant|not what I|why (?:did|are|would|do)(?:n['’]?t)? you|you (?:forgot|missed|broke|skipped|ignored|didn['’]?t|did not|should(?:n['’]?t| not| have)|were supposed|keep|haven['’]?t)|that['’]?s (?:wrong|not (?:right|correct|true)))\b/i;
// The last sentence of a reply, if it is a question: "Shall I push **now?**"
const LAST_QUESTION = /(?:[^.!?\n]|[.!?](?=\S))+\?(?=[\s*_)]*$)/;
// A longer prompt is a new task, or pasted text.
export const LONGEST_CORRECTION = 600;

/** A fork or a resumed session repeats earlier events, at their old times. */
export function withoutCopies(sessions: Session[]): Session[] {
  const seen = new Set<string>();
  const isNew = (event: SessionEvent): boolean =>
    !event.at ||
    seen.size < seen.add(`${event.at} ${event.type === 'call' ? event.id : event.text}`).size;
  return sessions.map((session) => ({ ...session, events: session.events.filter(isNew) }));
}

/** The turns that the agent ended, each with the question that it put to a person, if it did. */
export function turnsIn(session: Session): { question?: Citation }[] {
  if (session.id.includes('/') || session.format === 'text') return [];
  return session.events.flatMap((event, index, events) => {
    const isLastReply =
      event.type === 'reply' && (events[index + 1]?.type ?? 'prompt') === 'prompt';
    if (event.type === 'call' ? !ASKING_TOOL.test(event.tool) : !isLastReply) return [];
    const asked =
      event.type === 'call'
        ? argumentsOf(event) || event.output || event.tool
        : LAST_QUESTION.exec(event.text.trim().slice(-300))?.[0];
    return { question: asked ? citationAt(session, event, asked, 'agent') : undefined };
  });
}

/** What people said after the agent had started, each with a citation if its words are a correction's. */
export function followUpsIn(sessions: Session[]): { correction?: Citation }[] {
  return messagesIn(sessions)
    .filter(({ before }) => before.length > 0)
    .map((message) => ({
      correction: isCorrection(message) ? citationOfMessage(message) : undefined,
    }));
}

export function isCorrection({ event, text }: Message): boolean {
  return event.type === 'call'
    ? !text.endsWith('?')
    : text.length <= LONGEST_CORRECTION && CORRECTION.test(text);
}

export function citationOfMessage({ session, line, text }: Message): Citation {
  return { session: session.id, line, quote: clip(text, 300), speaker: 'person' };
}

export function denialsIn(session: Session): Citation[] {
  const denied = callsOf(session).filter(({ outcome }) => outcome === 'denied');
  return denied.map((call) =>
    citationAt(session, call, call.command ?? `${call.tool} ${call.paths.join(' ')}`, 'tool'),
  );
}

export function errorsIn(session: Session): Citation[] {
  return failuresIn(session)
    .filter(
      ({ call }) =>
        !['denied', 'interrupted'].includes(call.outcome) && call.kind !== 'other' && call.output,
    )
    .map((it) => ({ ...citationOf(it), line: it.call.line }));
}
