import { uniq } from 'es-toolkit';
import type { Harness } from '../harness/harness.ts';
import { textsLoadedBy } from '../harness/loading.ts';
import { linesIn, type Place } from '../harness/places.ts';
import { agentsWithFiles } from '../harness/wiring.ts';
import type { Format, Session } from '../sessions/session.ts';

/** A line that tells agents to do something, or not to. */
export const ORDER =
  /\b(?:always|never|must|should|do not|don['’]t|avoid|prefer|only)\b|^[\s*\d.-]*(?:run|use|keep|write|add|ask)\b/i;

/** The agents that ran the sessions. With no sessions, the agents that have files in the tree. */
export function agentsIn(sessions: Session[], { tree }: Harness): Format[] {
  const formats =
    sessions.length > 0
      ? sessions.map(({ format }) => format)
      : [...agentsWithFiles(tree), 'text' as const];
  return uniq(formats).sort();
}

/** The lines that the sessions' agents always load. */
export function loadedLines(sessions: Session[], harness: Harness): Place[] {
  return linesIn(textsLoadedBy(agentsIn(sessions, harness), harness));
}
