import { execFile, type ExecFileOptions } from 'node:child_process';
import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';

/** What a program prints. Undefined if it fails, or is not installed. */
export async function outputOf(
  program: string,
  args: string[],
  options?: ExecFileOptions,
): Promise<string | undefined> {
  const run = promisify(execFile)(program, args, { ...options, encoding: 'utf8' });
  return (await run.catch(() => undefined))?.stdout.replace(/\n$/, '');
}

export function git(cwd: string, ...args: string[]): Promise<string | undefined> {
  return outputOf('git', args, { cwd, maxBuffer: 2 ** 28 });
}

/** The groups of each match of `pattern` in what git prints. */
export async function gitRows(cwd: string, args: string[], pattern: RegExp): Promise<string[][]> {
  return [...((await git(cwd, ...args)) ?? '').matchAll(pattern)].map((match) => match.slice(1));
}

export function isTopOfCheckout(folder: string): boolean {
  const own = join(folder, '.git');
  // A worktree or a submodule has a file there.
  return existsSync(join(own, 'HEAD')) || (existsSync(own) && statSync(own).isFile());
}

/** The top of the checkout that a folder is in, else the folder itself. */
export async function repositoryAround(folder = process.cwd()): Promise<string> {
  if (!existsSync(folder)) return folder;
  for (let at = realpathSync(folder); ; at = dirname(at)) {
    if (isTopOfCheckout(at)) return at;
    if (at === dirname(at)) return folder;
  }
}
