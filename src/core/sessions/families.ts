import { compareText } from '../base/lists.ts';
import { type Call, callsOf, type Session, type SessionEvent } from './session.ts';

// Some agents number their calls from one in every session. Only a long id is one of a kind.
const SHORTEST_UNIQUE_ID = 20;

// One run that starts several workers is one decision, and they all make its mistakes.
const SAME_RUN_MS = 60_000;

export type Member = Pick<Session, 'id' | 'rootId' | 'subagent'>;

export function isUniqueId(callId: Call['id']): boolean {
  return callId.length >= SHORTEST_UNIQUE_ID;
}

/** A fork or a resumed session repeats earlier events, at their old times or under their old ids. */
export function withoutCopies(sessions: Session[]): Session[] {
  const seen = new Set<string>();
  function isNew(event: SessionEvent): boolean {
    const text = event.type === 'call' ? event.id : event.text;
    const key = event.type === 'call' && isUniqueId(text) ? text : event.at && event.at + text;
    return !key || seen.size < seen.add(key).size;
  }
  return sessions.map((session) => ({ ...session, events: session.events.filter(isNew) }));
}

/**
 * Sessions that are not independent: subagents at any depth, workers that were started together, and
 * forks or resumes, which repeat earlier calls under their old ids. Gives each its family's root.
 */
export function familiesOf(sessions: Session[]): <T extends Member>(origin: T) => T {
  // Union-find. A family's leader is its lowest id, whatever the order of joins.
  const parents = new Map<string, string>();
  function leaderOf(id: string): string {
    let leader = id;
    for (let parent; (parent = parents.get(leader)) !== undefined;) leader = parent;
    if (leader !== id) parents.set(id, leader);
    return leader;
  }
  function join(a: string, b: string): void {
    const [low = a, high = a] = [leaderOf(a), leaderOf(b)].sort();
    if (low !== high) parents.set(high, low);
  }

  const firstSeenIn = new Map<string, string>();
  const subagents = new Map<string, string | undefined>();
  for (const session of sessions) {
    join(session.id, session.rootId);
    for (const { id, started, args } of callsOf(session)) {
      if (started) subagents.set(started, args.subagent_type);
      if (!isUniqueId(id)) continue;
      const earlier = firstSeenIn.get(id);
      if (earlier) join(session.id, earlier);
      else firstSeenIn.set(id, session.id);
    }
  }
  const firstOfRun = new Map<Session['format'], Session>();
  const roots = sessions.filter(({ id, rootId, startedAt }) => id === rootId && startedAt);
  for (const session of roots.sort((a, b) => compareText(a.startedAt ?? '', b.startedAt ?? ''))) {
    const first = firstOfRun.get(session.format);
    const gap = Date.parse(session.startedAt ?? '') - Date.parse(first?.startedAt ?? '');
    if (first && gap <= SAME_RUN_MS) join(session.id, first.id);
    else firstOfRun.set(session.format, session);
  }
  return (origin) => ({
    ...origin,
    rootId: leaderOf(origin.rootId),
    subagent: origin.subagent ?? subagents.get(origin.id),
  });
}
