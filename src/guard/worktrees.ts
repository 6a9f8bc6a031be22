import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';

/** A file's path from the root of the checkout or worktree that holds it. */
export type Place = { root: string; path: string };

/**
 * A session can enter a git worktree while its hooks still run from the first checkout, `root`.
 * A submodule or another repository is no worktree, so its files count from `root`.
 */
export function placeOf(file: string, root: string): Place {
  const target = real(file);
  const [top] = checkoutsAround(root);
  const store = top && storeOf(top);
  const twin = checkoutsAround(dirname(target)).find((it) => store && storeOf(it) === store);
  const base = top && twin ? join(twin, relative(top, root)) : root;
  return { root: base, path: relative(base, target).replaceAll(sep, '/') };
}

/** Innermost first. */
function checkoutsAround(folder: string): string[] {
  const outer = dirname(folder) === folder ? [] : checkoutsAround(dirname(folder));
  return existsSync(join(folder, '.git')) ? [folder, ...outer] : outer;
}

/** The git folder that all worktrees of a repository share. Reading it is faster than asking git. */
function storeOf(checkout: string): string {
  const follow = (file: string): string =>
    resolve(dirname(file), readFileSync(file, 'utf8').replace('gitdir:', '').trim());
  const entry = join(checkout, '.git');
  const own = statSync(entry).isFile() ? follow(entry) : entry;
  const pointer = join(own, 'commondir');
  return real(existsSync(pointer) ? follow(pointer) : own);
}

/** `root` has no symbolic links in it, so neither may a path. The file may not exist yet. */
function real(file: string): string {
  if (existsSync(file)) return realpathSync(file);
  return dirname(file) === file ? file : join(real(dirname(file)), basename(file));
}
