import { execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { folderWith } from '../../support/cli.ts';

/** A developer's clone of a repository, with one commit, and their home. */
export function checkoutOf({ owner, name }, files = { 'README.md': '# App\n' }) {
  const cwd = folderWith(files);
  const home = folderWith({ '.gitconfig': '[user]\nname = Dev\nemail = dev@example.com\n' });
  const env = { PATH: process.env.PATH, HOME: home };
  const git = (...args) => execFileSync('git', args, { cwd, env, encoding: 'utf8' }).trim();
  git('init', '--initial-branch', 'main');
  git('remote', 'add', 'origin', `https://github.example/${owner}/${name}.git`);
  git('add', '.');
  git('commit', '--message', 'Start');
  return { cwd, home, git };
}

/** A folder that holds the built CLI as `harnessmith`. */
export function folderWithCli() {
  const folder = folderWith({
    harnessmith: `#!/bin/sh\nexec node '${resolve('dist/cli/main.js')}' "$@"\n`,
  });
  chmodSync(join(folder, 'harnessmith'), 0o755);
  return folder;
}
