import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, join, parse } from 'node:path';
import { flatMapAsync } from 'es-toolkit';
import { shortHash } from '../../core/base/text.ts';
import type { Circumstances } from '../../core/sessions/recorder.ts';
import type { Territory } from './territory.ts';

/** A possible transcript of the repository. `fallback` holds details that the file omits. */
type Found = Pick<Circumstances, 'fallback'> & { file: string };

/** Where each agent keeps its transcripts. OpenCode keeps a database instead. */
export async function candidatesFor(territory: Territory): Promise<Found[]> {
  const folder = (variable: string, ...usual: string[]): string =>
    process.env[variable] || join(homedir(), ...usual);
  const codex = folder('CODEX_HOME', '.codex');
  const selfDescribing = await Promise.all([
    filesIn(join(folder('CLAUDE_CONFIG_DIR', '.claude'), 'projects'), /\.jsonl$/),
    filesIn(join(codex, 'sessions'), /\.jsonl(?:\.zst)?$/),
    filesIn(join(codex, 'archived_sessions'), /\.jsonl(?:\.zst)?$/),
    filesIn(join(folder('COPILOT_HOME', '.copilot'), 'session-state'), /events\.jsonl$/),
    filesIn(join(folder('PI_CODING_AGENT_DIR', '.pi', 'agent'), 'sessions'), /\.jsonl$/),
  ]);
  return [
    ...selfDescribing.flat().map((file) => ({ file })),
    ...(await geminiCandidates(join(folder('GEMINI_CLI_HOME'), '.gemini', 'tmp'), territory)),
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
