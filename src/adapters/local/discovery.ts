import { spawn, type StdioOptions } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdtemp, open, readdir, readFile, rm, stat } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { basename, dirname, join, parse } from 'node:path';
import { Readable } from 'node:stream';
import { flatMapAsync } from 'es-toolkit';
import { z } from 'zod';
import { InputError, TooLargeError } from '../../core/base/input-error.ts';
import { parseJson } from '../../core/base/json.ts';
import { shortHash } from '../../core/base/text.ts';
import { readSession } from '../../core/sessions/read-session.ts';
import type { Circumstances } from '../../core/sessions/recorder.ts';
import type { Session } from '../../core/sessions/session.ts';
import { withoutWords } from '../../core/sessions/withhold.ts';
import type { Territory } from './remotes.ts';
import { homeOf } from './state.ts';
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
  if (!existsSync(join(homeOf('XDG_DATA_HOME', '.local/share'), 'opencode/opencode.db'))) return;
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

/** A possible transcript of the repository. `fallback` holds details that the file omits. */
type Found = Pick<Circumstances, 'fallback'> & { file: string };

/** Where each agent keeps its transcripts. OpenCode keeps a database instead. */
async function candidatesFor(territory: Territory): Promise<Found[]> {
  const codex = homeOf('CODEX_HOME', '.codex');
  const selfDescribing = await Promise.all([
    filesIn(join(homeOf('CLAUDE_CONFIG_DIR', '.claude'), 'projects'), /\.jsonl$/),
    filesIn(join(codex, 'sessions'), /\.jsonl(?:\.zst)?$/),
    filesIn(join(codex, 'archived_sessions'), /\.jsonl(?:\.zst)?$/),
    filesIn(join(homeOf('COPILOT_HOME', '.copilot'), 'session-state'), /events\.jsonl$/),
    filesIn(join(homeOf('PI_CODING_AGENT_DIR', '.pi', 'agent'), 'sessions'), /\.jsonl$/),
  ]);
  return [
    ...selfDescribing.flat().map((file) => ({ file })),
    ...(await geminiCandidates(join(homeOf('GEMINI_CLI_HOME'), '.gemini', 'tmp'), territory)),
    ...(await cursorCandidates(join(homedir(), '.cursor', 'projects'), territory)),
  ];
}

/** A project's folder holds its path in a file, or is named by the path's hash. */
async function geminiCandidates(home: string, { roots, rootOf }: Territory): Promise<Found[]> {
  return flatMapAsync(await namesIn(home), async (project) => {
    const stated = await readFile(join(home, project, '.project_root'), 'utf8').catch(() => null);
    const cwd = stated?.trim() ?? roots.find((root) => shortHash(root, 64) === project);
    if (!cwd || !rootOf(cwd)) return [];
    const chats = join(home, project, 'chats');
    return (await filesIn(chats, /\.jsonl?$/)).map((file) => {
      // A subagent's chat is in a folder that is named after its parent.
      const rootId = dirname(file) === chats ? undefined : basename(dirname(file));
      return { file, fallback: { cwd, rootId } };
    });
  });
}

async function cursorCandidates(home: string, { rootOf }: Territory): Promise<Found[]> {
  return flatMapAsync(await namesIn(home), async (project) => {
    // `shop-web` is both `shop/web` and its neighbour `shop-web`, so every reading must be ours.
    const folders = await foldersNamed(project);
    if (!folders[0] || !folders.every((folder) => rootOf(folder))) return [];
    const files = await filesIn(join(home, project, 'agent-transcripts'), /\.(?:jsonl|txt)$/);
    return files.map((file) => {
      const rootId = /([^\\/]+)[\\/]subagents$/.exec(dirname(file))?.[1];
      return { file, fallback: { cwd: folders[0], id: parse(file).name, rootId } };
    });
  });
}

/** The existing folders whose path gives `slug` when all but letters and digits become dashes. */
async function foldersNamed(slug: string, parent = '/'): Promise<string[]> {
  const drive = parent === '/' && process.platform === 'win32' && /^([a-z])-+(.*)/i.exec(slug);
  if (drive) return foldersNamed(drive[2] ?? '', `${drive[1]}:\\`);
  const slugOf = (name: string): string => name.replace(/[^a-z\d]+/gi, '-').replace(/^-|-$/g, '');
  const wanted = slugOf(slug);
  const found: string[] = [];
  for (const name of await namesIn(parent)) {
    const part = slugOf(name);
    if (part === wanted) found.push(join(parent, name));
    else if (wanted.startsWith(`${part}-`))
      found.push(...(await foldersNamed(wanted.slice(part.length), join(parent, name))));
  }
  return found;
}

async function filesIn(folder: string, pattern: RegExp): Promise<string[]> {
  const names = existsSync(folder) ? await readdir(folder, { recursive: true }) : [];
  return names.sort().flatMap((name) => (pattern.test(name) ? join(folder, name) : []));
}

function namesIn(folder: string): Promise<string[]> {
  return readdir(folder).catch(() => []);
}
