import { lstatSync, type Stats } from 'node:fs';
import { lstat, mkdir, readdir, readFile, readlink, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { uniq } from 'es-toolkit';
import { InputError } from '../../core/base/input-error.ts';
import type { Harness, Move, Version } from '../../core/harness/harness.ts';
import { DISMISSED_PATH, isPartOf } from '../../core/harness/harness.ts';
import { loadHarness } from '../../core/harness/load-harness.ts';
import { LOADED_NAMES, PERSONAL_FILE } from '../../core/harness/loading.ts';
import { HOOK_FILES } from '../../core/harness/wiring.ts';
import { harnessText } from '../harness-text.ts';
import { guardSource } from '../package-files.ts';
import { git, gitRows } from './git.ts';
import { attempt } from './state.ts';

export async function loadCheckout(folder: string): Promise<Harness> {
  const found = await stat(folder).catch(() => undefined);
  if (!found?.isDirectory()) throw new InputError(`${folder} is not a folder. Check --repo.`);
  return loadHarness({
    entries: await listFiles(folder),
    guard: await guardSource(),
    versionsOf: (path) => versionsOf(folder, path),
    movesOf: (path) => movesOf(folder, path),
    async read(name) {
      const path = join(folder, name);
      const file = await lstat(path);
      if (file.isSymbolicLink()) return readlink(path);
      return file.isFile() ? harnessText(file.size, () => readFile(path)) : undefined;
    },
  });
}

/** The instruction files with a LOCKED block, as of the merge base with `base` or origin/HEAD. */
export async function instructionsAt(
  folder: string,
  harness: Harness,
  base?: string,
): Promise<Map<string, string>> {
  const other = base ?? 'origin/HEAD';
  const forkPoint = await git(folder, 'merge-base', 'HEAD', '--end-of-options', other);
  if (base && !forkPoint)
    throw new InputError(`${base} is no commit that HEAD shares history with. Check --base.`);
  const commit = forkPoint ?? 'HEAD';
  const listed = (await git(folder, 'grep', '-lIz', 'LOCKED', commit, '--', '*.md', '*.mdc')) ?? '';
  const files = new Map<string, string>();
  for (const path of listed.split('\0').map((it) => it.slice(commit.length + 1))) {
    if (isPartOf(harness, path))
      files.set(path, (await git(folder, 'show', `${commit}:./${path}`)) ?? '');
  }
  return files;
}

export async function writeFiles(folder: string, files: Map<string, string>): Promise<void> {
  for (const name of files.keys()) {
    if (statOf(join(folder, name))?.isFile() === false)
      throw new InputError(`${name} is not a plain file, so nothing was written.`);
    for (let at = dirname(name); at !== '.'; at = dirname(at)) {
      if (statOf(join(folder, at))?.isDirectory() !== false) continue;
      throw new InputError(`${at} is a link or a file, and not a folder, so nothing was written.`);
    }
  }
  for (const [name, text] of files) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await (text ? writeFile(join(folder, name), text) : rm(join(folder, name), { force: true }));
  }
}

async function versionsOf(folder: string, path: string): Promise<Version[]> {
  const log = ['log', '--first-parent', '--format=%H %cI', '--', path];
  const rows = await gitRows(folder, log, /^(\w+) (.+)$/gm);
  return rows.map(([id, at = '']) => ({ at, read: () => git(folder, 'show', `${id}:./${path}`) }));
}

async function movesOf(folder: string, path: string): Promise<Move[]> {
  const last = await git(folder, '--literal-pathspecs', 'log', '-1', '--format=%H', '--', path);
  const show = ['show', '-z', '-M', '--relative', '--diff-filter=R', '--name-status', '--format='];
  const rows = last ? await gitRows(folder, [...show, last], /R\d+\0([^\0]+)\0([^\0]+)/g) : [];
  return rows.map(([from = '', to = '']) => ({ from, to }));
}

async function listFiles(folder: string): Promise<{ path: string; isLink: boolean }[]> {
  const listed = await git(folder, 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  // An agent loads an instruction file that git ignores all the same.
  const ignored = [...LOADED_NAMES, PERSONAL_FILE, ...HOOK_FILES, DISMISSED_PATH];
  const known = listed?.match(/[^\0]+/g);
  const paths = known ? uniq([...known, ...ignored]) : await walk(folder);
  // Git also lists a tracked file that has been deleted.
  return paths.flatMap((path) => {
    const file = statOf(join(folder, path));
    return file ? { path, isLink: file.isSymbolicLink() } : [];
  });
}

/** For thousands of files, a promise for each costs several times as much as the call. */
function statOf(path: string): Stats | undefined {
  return attempt(() => lstatSync(path, { throwIfNoEntry: false }));
}

async function walk(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  return entries
    .filter((entry) => !entry.isDirectory())
    .map(({ parentPath, name }) => relative(folder, join(parentPath, name)).replaceAll('\\', '/'));
}
