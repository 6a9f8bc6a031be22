import { lstat, readdir, readFile, readlink, stat, writeFile } from 'node:fs/promises';
import { join, relative } from 'node:path';

import { applyEdit, type Edit } from '../../core/harness/edit.ts';
import {
  type FileSource,
  type Harness,
  loadHarness,
  MAX_INSTRUCTION_BYTES,
} from '../../core/harness/harness.ts';
import { LOADED_NAMES } from '../../core/harness/loading.ts';
import { InputError } from '../../core/input-error.ts';
import { unique } from '../../core/lists.ts';
import { decodeUtf8 } from '../utf8.ts';
import { git } from './git.ts';

export async function requireFolder(folder: string): Promise<string> {
  const found = await stat(folder).catch(() => undefined);
  if (!found?.isDirectory()) throw new InputError(`${folder} is not a folder. Check --repo.`);
  return folder;
}

export async function loadCheckout(folder: string): Promise<Harness> {
  await requireFolder(folder);
  return loadHarness({
    entries: await listFiles(folder),
    async read(name) {
      const path = join(folder, name);
      const file = await lstat(path);
      if (file.isSymbolicLink()) return readlink(path);
      const isReadable = file.isFile() && file.size <= MAX_INSTRUCTION_BYTES;
      return isReadable ? decodeUtf8(await readFile(path)) : undefined;
    },
  });
}

export async function writeEdit(folder: string, edit: Edit): Promise<void> {
  const path = join(folder, edit.path);
  const exists = await lstat(path).catch(() => undefined);
  if (exists && !exists.isFile()) throw new InputError(`${path} is not a plain file.`);
  const text = applyEdit(edit, exists && (await readFile(path, 'utf8')));
  if (text === undefined) throw new InputError(`${path} changed during the scan. Scan again.`);
  await writeFile(path, text);
}

async function listFiles(folder: string): Promise<FileSource['entries']> {
  const listed = await git(folder, 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  // An agent loads an instruction file that git ignores all the same.
  const paths = listed
    ? unique([...listed.split('\0').filter(Boolean), ...LOADED_NAMES])
    : await walk(folder);
  const entries = await Promise.all(
    paths.map(async (path) => {
      // Git also lists a tracked file that has been deleted.
      const file = await lstat(join(folder, path)).catch(() => undefined);
      return file ? [{ path, isLink: file.isSymbolicLink() }] : [];
    }),
  );
  return entries.flat();
}

async function walk(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  return entries
    .filter((entry) => !entry.isDirectory())
    .map(({ parentPath, name }) => relative(folder, join(parentPath, name)).replaceAll('\\', '/'));
}
