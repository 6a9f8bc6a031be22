import { posix } from 'node:path';
import { uniq } from 'es-toolkit';
import { groupBy, remembering } from '../base/lists.ts';
import type { Harness } from './harness.ts';

/** A folder with one of these files is a package of its own, with its own commands. */
const MANIFEST =
  /\/(?:package\.json|Cargo\.toml|go\.mod|pyproject\.toml|pom\.xml|Gemfile|composer\.json|mix\.exs|pubspec\.yaml|Makefile|[Jj]ustfile|build\.gradle\S*|[^/]+\.(?:csproj|lock))$/;

/** `byName` has files and folders by their last name. */
type Layout = { folders: Set<string>; packages: Set<string>; byName: Map<string, string[]> };

export const layoutOf = remembering((tree: Set<string>): Layout => {
  const parents = uniq([...tree].map((it) => posix.dirname(it)));
  const folders = new Set(parents.flatMap(upFrom));
  const manifests = [...tree].filter((it) => MANIFEST.test(it));
  return {
    folders,
    packages: new Set(['.', ...manifests.map((it) => posix.dirname(it))]),
    byName: groupBy([...tree, ...folders], (it) => posix.basename(it)),
  };
});

/** `a/b`, `a` and `.` */
export function upFrom(folder: string): string[] {
  const parent = posix.dirname(folder);
  return parent === folder ? [folder] : [folder, ...upFrom(parent)];
}

export function packageOf(folder: string, { tree }: Harness): string {
  return upFrom(folder).find((it) => layoutOf(tree).packages.has(it)) ?? '.';
}

export function isInside(path: string, folder: string): boolean {
  return folder === '.' || `${path}/`.startsWith(`${folder}/`);
}

/** The folders that a text in `home` names: "in `web`", "cd web", "apps/web/". Last named first. */
export function foldersNamedIn(text: string, home: string, { tree }: Harness): string[] {
  const { folders, packages, byName } = layoutOf(tree);
  const words = text.matchAll(/(`|\bcd |\b(?:in|from|under|inside) (?:the )?)?([\w.@/-]*[\w/])/gi);
  return [...words].reverse().flatMap(([, marker, word = '']) => {
    if (marker && /^root$/.test(word)) return '.';
    if (!(marker || word.includes('/')) || word.startsWith('/')) return [];
    const name = word.replace(/\/$/, '');
    const found = upFrom(home)
      .map((base) => posix.join(base, name))
      .find((it) => folders.has(it));
    return found ?? (byName.get(name) ?? []).filter((it) => packages.has(it));
  });
}
