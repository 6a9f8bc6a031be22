import { stat } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { InputError, TooLargeError } from '../../core/base/input-error.ts';
import { readSession } from '../../core/sessions/read-session.ts';
import type { Session } from '../../core/sessions/session.ts';
import { withoutWords } from '../../core/sessions/withhold.ts';
import { candidatesFor } from './agent-folders.ts';
import { opencode, opencodeSessions } from './opencode.ts';
import type { Territory } from './territory.ts';
import type { TranscriptCache } from './transcript-cache.ts';
import { readEvidence } from './transcripts.ts';

export type SessionFile = Session & { file: string };
export type Feedback = {
  show: (step: string) => void;
  warnings: string[];
  /** Asks for a yes or no. It is there only where a person can answer. */
  confirm?: (question: string) => Promise<boolean>;
};

/** Stops the reading of a transcript at the first sign that it is another repository's. */
class ForeignSession extends Error {}

/** A repository's sessions in the agents' folders. `since` skips files last written before it. */
export async function discoverSessions(
  territory: Territory,
  { show, warnings }: Feedback,
  since = 0,
  cache?: TranscriptCache,
): Promise<SessionFile[]> {
  function rootOf(cwd: string, remote?: string): string {
    const root = territory.rootOf(cwd, remote);
    if (!root) throw new ForeignSession();
    return root;
  }
  const sessions: SessionFile[] = [];
  const candidates = await candidatesFor(territory);
  for (const [index, { file, fallback }] of candidates.entries()) {
    show(`Looking at transcript ${index + 1} of ${candidates.length}`);
    if (((await stat(file).catch(() => undefined))?.mtimeMs ?? -1) < since) continue;
    try {
      const known = { rootOf, fallback };
      const found = await (cache?.read(file, known, true) ?? readEvidence(file, known));
      if (found.format !== 'ci-log' && found.cwd !== undefined)
        sessions.push(Object.assign(found, { file }));
    } catch (error) {
      if (error instanceof TooLargeError) warnings.push(error.message);
      if (!(error instanceof ForeignSession)) unlessEmpty(error);
    }
  }
  return sessions;
}

/** Also OpenCode's, which takes longer, because its program must export each one. */
export async function discoverAllSessions(
  ...args: Parameters<typeof discoverSessions>
): Promise<SessionFile[]> {
  const [{ roots, rootOf }, { show, warnings }, , cache] = args;
  const [sessions, [root = '.']] = [await discoverSessions(...args), roots];
  try {
    for (const { id, directory } of await opencodeSessions(root)) {
      if (!rootOf(directory)) continue;
      show(`Exporting ${id} from OpenCode`);
      const exported = Readable.from([await opencode(root, 'export', id)]);
      const session = await readSession(exported, { rootOf }).catch(unlessEmpty);
      const file = `opencode export ${id}`;
      if (session) sessions.push({ ...withoutWords(session, cache?.words ?? []), file });
    }
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    warnings.push(error.message);
  }
  return sessions;
}

/** Agents leave many files that hold no session, such as that of a run that was quit at once. */
function unlessEmpty(error: unknown): undefined {
  if (!(error instanceof InputError)) throw error;
}
