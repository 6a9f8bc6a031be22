import { uniq, uniqBy } from 'es-toolkit';
import { compareText } from '../base/lists.ts';
import { oneLine } from '../base/text.ts';
import type { CiRun } from '../ci/run.ts';
import type { RepositorySettings } from '../harness/settings.ts';
import { familiesOf, type Member } from '../sessions/families.ts';
import { keyAt, type Message, messagesIn } from '../sessions/messages.ts';
import type { Format, Session } from '../sessions/session.ts';
import { callsIn } from './calls.ts';
import { ciFailuresIn } from './ci.ts';
import { type Deed, inOrderOfTime, originOf, wentWrong } from './occurrence.ts';
import type { CallOccurrence, CiOccurrence, MessageOccurrence, Occurrence } from './occurrence.ts';
import { type ReviewedPull, reviewMessages } from './reviews.ts';

const CALLS_BEFORE = 12;
const CALLS_AFTER = 4;

export type Evidence = {
  sessions: Session[];
  /** Every session in the window, if the store has more than `sessions`. `person` uploaded it. */
  stored?: (Member & { person?: string; failures: CallOccurrence[] })[];
  ciRuns?: CiRun[];
  reviews?: ReviewedPull[];
};

/** What happened in a repository, with no opinion of it. Each list is oldest first. */
export type WorkRecord = {
  sessions: Session[];
  /** The independent sessions that are at hand. */
  roots: { id: string; startedAt: string; format: Format }[];
  /** How many independent sessions there were, with those that are no longer at hand. */
  sessionCount: number;
  /** The ids of all sessions, and who uploaded each, where a person did. */
  people: Map<string, string | undefined>;
  reviews: ReviewedPull[];
  calls: CallOccurrence[];
  /** The calls that went wrong. */
  failures: CallOccurrence[];
  /** What people typed to agents, or wrote in reviews of their work. */
  messages: MessageOccurrence[];
  ci: CiOccurrence[];
};

export function recordOf(evidence: Evidence, settings: RepositorySettings): WorkRecord {
  const { sessions, stored = [], ciRuns = [] } = evidence;
  const reviews = settings.reviews.read ? (evidence.reviews ?? []) : [];
  const inFamily = familiesOf(sessions);
  const rooted = <T extends Occurrence>(it: T): T => ({ ...it, session: inFamily(it.session) });

  const own = new Map(sessions.map((it) => [it.id, callsIn(it, inFamily(originOf(it)))]));
  const absent = stored.filter(({ id }) => !own.has(id)).flatMap(({ failures }) => failures);
  const calls = inOrderOfTime([...[...own.values()].flat(), ...absent.map(rooted)]);
  const typed = messagesIn(sessions).map((it) => occurrenceOf(it, own.get(it.session.id)));
  const messages = [...typed, ...reviewMessages(reviews, sessions)].map(rooted);
  const starts = sessions
    .map(inFamily)
    .map(({ rootId: id, startedAt = '', format }) => ({ id, startedAt, format }))
    .sort((a, b) => compareText(a.startedAt, b.startedAt) || compareText(a.id, b.id));
  const all: (Member & { person?: string })[] = [...sessions, ...stored];
  return {
    sessions,
    roots: uniqBy(starts, ({ id }) => id),
    sessionCount: uniq(all.map((it) => inFamily(it).rootId)).length,
    people: new Map(all.map(({ id, person }) => [id, person])),
    reviews,
    calls,
    failures: calls.filter(({ call }) => wentWrong(call)),
    messages,
    ci: ciFailuresIn(ciRuns, sessions, settings.ci).map(rooted),
  };
}

function occurrenceOf(message: Message, calls: CallOccurrence[] = []): MessageOccurrence {
  const { session, event, line, text, before } = message;
  const [start = line, reply] = [before[0]?.line, before.findLast((it) => it.type === 'reply')];
  const [first, end] = [countBefore(start, calls), countBefore(line, calls)];
  const after = countBefore(line + 1, calls);
  const deeds = (from: number, to: number): Deed[] => calls.slice(from, to).map(({ call }) => call);
  return {
    kind: 'message',
    key: keyAt(message),
    session: originOf(session),
    line,
    at: event.at,
    quote: text,
    speaker: 'person',
    before: deeds(Math.max(first, end - CALLS_BEFORE), end),
    reply: reply && { line: reply.line, text: reply.text },
    next: deeds(after, after + CALLS_AFTER),
  };
}

/** How many of a session's calls come before a line. A long session has thousands of messages to place. */
function countBefore(line: number, calls: CallOccurrence[]): number {
  let [low, high] = [0, calls.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((calls[middle]?.call.line ?? line) < line) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Whatever stands at a line of a session: a person's message, a call, or the agent's words. */
export function occurrenceAt(record: WorkRecord, id: string, line: number): Occurrence | undefined {
  const isOwn = ({ session }: Occurrence): boolean => session.id === id;
  const session = record.sessions.find((it) => it.id === id);
  const event = session?.events.findLast((it) => it.line === line);
  const found =
    record.messages.find((it) => isOwn(it) && it.line === line) ??
    record.calls.find((it) => isOwn(it) && (it.call.line === line || it.line === line));
  if (found || !session || !event || event.type === 'call') return found;
  const said = occurrenceOf({ session, event, line, text: oneLine(event.text), before: [] });
  const origin = record.calls.find(isOwn)?.session ?? said.session;
  return { ...said, session: origin, speaker: event.type === 'reply' ? 'agent' : event.author };
}
