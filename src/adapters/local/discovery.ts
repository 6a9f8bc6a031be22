import { stat } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { InputError, TooLargeError } from '../../core/base/input-error.ts';
import { readSession } from '../../core/sessions/read-session.ts';
import type { Session } from '../../core/sessions/session.ts';
import { withoutWords } from '../../core/sessions/withhold.ts';
import { candidatesFor, type FoundTranscript } from './agent-folders.ts';
import { opencode, opencodeSessions } from './opencode.ts';
import type { Territory } from './territory.ts';
import type { TranscriptCache } from './transcript-cache.ts';
import { asTranscript, readEvidence } from './transcripts.ts';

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
  feedback: Feedback,
  since = 0,
  cache?: TranscriptCache,
): Promise<SessionFile[]> {
  const sessions: SessionFile[] = [];
  const candidates = await candidatesFor(territory);
  for (const [index, candidate] of candidates.entries()) {
    feedback.show(`Looking at transcript ${index + 1} of ${candidates.length}`);
    const modified = (await stat(candidate.file).catch(() => undefined))?.mtimeMs ?? -1;
    const session = modified >= since && (await readIfOurs(candidate, territory, feedback, cache));
    if (session) sessions.push(Object.assign(session, { file: candidate.file }));
  }
  return sessions;
}

/** Also OpenCode's, which takes longer, because its program must export each one. */
export async function discoverAllSessions(
  territory: Territory,
  feedback: Feedback,
  since = 0,
  cache?: TranscriptCache,
): Promise<SessionFile[]> {
  const sessions = await discoverSessions(territory, feedback, since, cache);
  const { roots, rootOf } = territory;
  const [root = '.'] = roots;
  try {
    for (const { id, directory } of await opencodeSessions(root)) {
      if (!rootOf(directory)) continue;
      feedback.show(`Exporting ${id} from OpenCode`);
      const exported = Readable.from([await opencode(root, 'export', id)]);
      const session = await readSession(exported, { rootOf }).catch(unlessEmpty);
      if (session)
        sessions.push({
          ...withoutWords(session, cache?.words ?? []),
          file: `opencode export ${id}`,
        });
    }
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    feedback.warnings.push(error.message);
  }
  return sessions;
}

async function readIfOurs(
  { file, fallback }: FoundTranscript,
  territory: Territory,
  feedback: Feedback,
  cache?: TranscriptCache,
): Promise<Session | undefined> {
  const rootOf = (cwd: string, remote?: string): string => {
    const root = territory.rootOf(cwd, remote);
    if (!root) throw new ForeignSession();
    return root;
  };
  try {
    const reading =
      cache?.read(file, { rootOf, fallback }, true) ?? readEvidence(file, { rootOf, fallback });
    const session = asTranscript(await reading, file);
    return session.cwd === undefined ? undefined : session;
  } catch (error) {
    if (error instanceof TooLargeError) feedback.warnings.push(error.message);
    return error instanceof ForeignSession ? undefined : unlessEmpty(error);
  }
}

/** Agents leave many files that hold no session, such as that of a run that was quit at once. */
function unlessEmpty(error: unknown): undefined {
  if (!(error instanceof InputError)) throw error;
}
