import { spawn, type StdioOptions } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdtemp, open, readFile, rm, stat } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { z } from 'zod';
import { InputError, TooLargeError } from '../../core/base/input-error.ts';
import { parseJson } from '../../core/base/json.ts';
import { readSession } from '../../core/sessions/read-session.ts';
import type { Session } from '../../core/sessions/session.ts';
import { withoutWords } from '../../core/sessions/withhold.ts';
import { candidatesFor } from './agent-folders.ts';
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

const listSchema = z.array(z.object({ id: z.string().regex(/^\w+$/), directory: z.string() }));

/** Stops the reading of a transcript at the first sign that it is another repository's. */
class ForeignSession extends Error {}

/** A repository's sessions in the agents' folders. `since` skips older files, and OpenCode's. */
export async function discoverSessions(
  territory: Territory,
  { show, warnings }: Feedback,
  { since = 0, cache }: { since?: number; cache?: TranscriptCache } = {},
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
  if (since > 0) return sessions;
  try {
    for await (const session of opencodeSessions(territory)) {
      show(`Reading ${session.file}`);
      sessions.push({ ...withoutWords(session, cache?.words ?? []), file: session.file });
    }
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    warnings.push(error.message);
  }
  return sessions;
}

/** OpenCode's sessions are in its own database, so its program must export each one. */
async function* opencodeSessions({ roots, rootOf }: Territory): AsyncGenerator<SessionFile> {
  const [root = '.'] = roots;
  const data = process.env.XDG_DATA_HOME || join(homedir(), '.local', 'share');
  if (!existsSync(join(data, 'opencode', 'opencode.db'))) return;
  const printed = await opencode(root, 'session', 'list', '--format', 'json');
  for (const { id, directory } of listSchema.safeParse(parseJson(String(printed))).data ?? []) {
    if (!rootOf(directory)) continue;
    const exported = Readable.from([await opencode(root, 'export', id)]);
    const session = await readSession(exported, { rootOf }).catch(unlessEmpty);
    if (session) yield { ...session, file: `opencode export ${id}` };
  }
}

/** Runs `opencode` with its output sent to a file, because it truncates long output in a pipe. */
async function opencode(cwd: string, ...args: string[]): Promise<Buffer> {
  const folder = await mkdtemp(join(tmpdir(), 'harnessmith-'));
  const output = await open(join(folder, 'output'), 'w');
  try {
    const stdio: StdioOptions = ['ignore', output.fd, 'ignore'];
    const child = spawn('opencode', args, { cwd, stdio, timeout: 60_000 });
    const [status] = await once(child, 'exit').catch(() => []);
    const fault = `OpenCode has sessions here, but \`opencode ${args.join(' ')}\` did not run.`;
    if (status !== 0) throw new InputError(fault);
    return await readFile(join(folder, 'output'));
  } finally {
    await output.close();
    await rm(folder, { recursive: true });
  }
}

/** Agents leave many files that hold no session, such as that of a run that was quit at once. */
function unlessEmpty(error: unknown): undefined {
  if (!(error instanceof InputError)) throw error;
}
