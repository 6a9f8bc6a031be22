import { uniq, uniqBy } from 'es-toolkit';
import { compareText, groupBy } from '../base/lists.ts';
import { oneLine } from '../base/text.ts';
import type { Session, SessionEvent } from './session.ts';

/** Something that a person typed to an agent. */
export type Message = {
  session: Session;
  /** A prompt, or a call that the person rejected. */
  event: SessionEvent;
  line: number;
  text: string;
  /** What the agent had done since the person's last message. */
  before: SessionEvent[];
};

/** Where a review comment stands. A review's own text has no file. */
export type ReviewPlace = {
  number: number;
  url: string;
  path?: string;
  fileLine?: number;
  /** The last lines of the diff above it. */
  diff?: string;
};

/** What agents themselves put in the person's role. */
const BY_AGENT =
  /^(?:Implement the following plan:|PLEASE IMPLEMENT THIS PLAN|Tool loaded\.|Continue from where you left off|This session is being continued|Base directory for this skill|\w+ hook feedback|\[Request interrupted|Caveat: The messages below)/;
/** A block that a wrapper has added: `<system_instruction>…</system_instruction>` */
const TAGGED_BLOCK = /^\s*<([a-z]+[_-][\w-]+)[^>]*>[^]*?(?:<\/\1>|$(?![^]))/gm;
const REASON = /(?:the user said|reason for the rejection|following feedback):\s*(\S.*)/s;
/** What Claude Code puts after the reason for a rejection. */
const AGENTS_NOTE = /Note: The user's next message may contain[^]*/;
/** `/clear`, `/model opus`, `$review`, `! ls`, or one word such as "yes". */
const NO_REQUEST = /^(?:[/$][\w:-]+(?: \S+)?|![^]*|[!-~]*)$/;
// A long text that opens alike in several sessions comes from a template.
const TEMPLATE = { length: 400, opening: 200, sessions: 3 };
// Nobody types that fast.
const HOOK_MS = 1000;

/** What people typed, oldest first, without copies, commands, or text that a program wrote. */
export function messagesIn(sessions: Session[]): Message[] {
  const oldestFirst = sessions.toSorted(
    (a, b) => compareText(a.startedAt ?? '', b.startedAt ?? '') || compareText(a.id, b.id),
  );
  // A fork or a resumed session repeats earlier messages, at their old times.
  const identity = (it: Message): unknown => (it.event.at ? `${it.event.at} ${it.text}` : it);
  const all = uniqBy(oldestFirst.flatMap(typedIn), identity);
  const alike = groupBy(all, ({ text }) => text.slice(0, TEMPLATE.opening));
  const generated = new Set([...alike.values()].filter(isGenerated).flat());
  return all.filter((it) => !generated.has(it));
}

/** Names a message, or a finding, among those of one repository. */
export function keyAt({ session, line }: { session: { id: string }; line: number }): string {
  return `${session.id}:${line}`;
}

function typedIn(session: Session): Message[] {
  const messages: Message[] = [];
  let before: SessionEvent[] = [];
  for (const event of session.events) {
    const typed = personsWordsIn(event);
    if (event.type !== 'prompt') before.push(event);
    if (typed === undefined) continue;
    const text = oneLine(typed.replace(TAGGED_BLOCK, '').replace(AGENTS_NOTE, ''));
    if (NO_REQUEST.test(text) || BY_AGENT.test(text)) continue;
    const last = messages.at(-1);
    const isResent = last && text.startsWith(last.text) && !before.some(hasWorked);
    if (isResent) before = [...(messages.pop()?.before ?? []), ...before];
    const line = (event.type === 'call' && event.resultLine) || event.line;
    messages.push({ session, event, line, text, before });
    before = [];
  }
  // One prompt and no call: a program that uses the agent to write some text.
  const hasCalls = session.events.some(({ type }) => type === 'call');
  return hasCalls || messages.length > 1 ? messages : [];
}

/** A person's prompt, or their reason for rejecting a call. */
function personsWordsIn(event: SessionEvent): string | undefined {
  if (event.type === 'call' && event.outcome === 'denied')
    return REASON.exec(event.output ?? '')?.[1];
  return event.type === 'prompt' && event.author === 'person' ? event.text : undefined;
}

/** An agent that was interrupted, or that only reported an outage, has not worked on a prompt. */
function hasWorked(event: SessionEvent): boolean {
  if (event.type === 'call') return true;
  return !/^API Error|^No response requested|limit (?:reached|·)/.test(event.text);
}

/** Whether messages that open alike come from a template or from a hook. */
function isGenerated(alike: Message[]): boolean {
  const sessions = uniq(alike.map(({ session }) => session.rootId));
  const isInstant = ({ event, before }: Message): boolean =>
    Date.parse(event.at ?? '') - Date.parse(before.at(-1)?.at ?? '') < HOOK_MS;
  const isLong = alike.every(({ text }) => text.length > TEMPLATE.length);
  if (isLong && sessions.length >= TEMPLATE.sessions) return true;
  return alike.length > 1 && alike.every(isInstant);
}
