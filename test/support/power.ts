import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { folderWith } from './cli.ts';

// The number of a deleted file is used again.
const idOf = (stats) => `${stats.ino}-${stats.birthtimeMs}`;

/**
 * A disk that keeps only what was in `root` at first, and what is synced from now on: a file's
 * content and name, or all the names in a folder. Postgres assumes as much of a file system.
 * `cut` returns a new folder with what was kept.
 */
export function diskUnder(root) {
  const synced = new Map();
  const paths = new Map();
  const { fsyncSync, openSync } = fs;

  function keep(path) {
    const stats = fs.statSync(path);
    const entry = (name) => [name, fs.statSync(join(path, name))];
    if (stats.isDirectory()) synced.set(idOf(stats), new Map(fs.readdirSync(path).map(entry)));
    else {
      synced.set(idOf(stats), fs.readFileSync(path));
      synced.get(idOf(fs.statSync(dirname(path))))?.set(basename(path), stats);
    }
  }

  function restore(path, stats) {
    const content = synced.get(idOf(stats));
    if (stats.isFile()) return fs.writeFileSync(path, content ?? '');
    fs.mkdirSync(path, { recursive: true });
    for (const [name, it] of content ?? []) restore(join(path, name), it);
  }

  function plugIn(functions) {
    Object.assign(fs, functions);
    syncBuiltinESMExports();
  }

  for (const name of ['.', ...fs.readdirSync(root, { recursive: true })]) keep(join(root, name));
  plugIn({
    openSync(path, ...rest) {
      const descriptor = openSync(path, ...rest);
      paths.set(descriptor, String(path));
      return descriptor;
    },
    fsyncSync: (descriptor) => keep(paths.get(descriptor)),
  });
  onTestFinished(() => plugIn({ fsyncSync, openSync }));

  return {
    cut() {
      const folder = folderWith();
      restore(folder, fs.statSync(root));
      // A start would wait for the lock to go stale.
      for (const name of fs.readdirSync(folder, { recursive: true }))
        if (/(?:^|\/)lock$/.test(name)) fs.rmdirSync(join(folder, name));
      return folder;
    },
  };
}
