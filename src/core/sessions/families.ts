import { DisjointSets } from '../base/disjoint-sets.ts';
import { type Call, callsOf, type Session } from './session.ts';

// Some agents number their calls from one in every session. Only a long id is one of a kind.
const SHORTEST_UNIQUE_ID = 20;

export type Member = Pick<Session, 'id' | 'rootId' | 'subagent'>;

export function isUniqueId(callId: Call['id']): boolean {
  return callId.length >= SHORTEST_UNIQUE_ID;
}

/**
 * Sessions that are not independent: subagents at any depth, and forks or resumes, which repeat
 * earlier calls under their old ids. Returns each session's place in its family.
 */
export function familiesOf(sessions: Session[]): <T extends Member>(origin: T) => T {
  const families = new DisjointSets();
  const firstSeenIn = new Map<string, string>();
  const subagents = new Map<string, string | undefined>();
  for (const session of sessions) {
    families.join(session.id, session.rootId);
    for (const { id, started, args } of callsOf(session)) {
      if (started) subagents.set(started, args.subagent_type);
      if (!isUniqueId(id)) continue;
      families.join(session.id, firstSeenIn.get(id) ?? session.id);
      firstSeenIn.set(id, session.id);
    }
  }
  return (origin) => ({
    ...origin,
    rootId: families.leaderOf(origin.rootId),
    subagent: origin.subagent ?? subagents.get(origin.id),
  });
}
