import { execFile } from 'node:child_process';
import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { uniq } from 'es-toolkit';

/** Runs git and returns its output. Undefined if it fails, or git is not installed. */
export async function git(folder: string, ...args: string[]): Promise<string | undefined> {
  const run = promisify(execFile)('git', args, { cwd: folder, maxBuffer: 2 ** 28 });
  return run.then(
    ({ stdout }) => stdout.replace(/\n$/, ''),
    () => undefined,
  );
}

/** The top of the checkout that a folder is in, else the folder itself. */
export async function repositoryAround(folder = process.cwd()): Promise<string> {
  if (!existsSync(folder)) return folder;
  for (let at = realpathSync(folder); ; at = dirname(at)) {
    const own = join(at, '.git');
    // A worktree or a submodule has a file there.
    if (existsSync(join(own, 'HEAD')) || (existsSync(own) && statSync(own).isFile())) return at;
    if (at === dirname(at)) return folder;
  }
}

export async function worktreesOf(folder: string): Promise<string[]> {
  const listed = (await git(folder, 'worktree', 'list', '--porcelain')) ?? '';
  return [...listed.matchAll(/^worktree (.+)$/gm)].flatMap(([, path]) => path ?? []);
}

/** Of matches whose first group is a remote's name, `upstream` and `origin`, or all if there is neither. */
export function usualRemotes(remotes: RegExpExecArray[]): RegExpExecArray[] {
  const usual = ['upstream', 'origin'].flatMap((it) => remotes.filter(([, name]) => name === it));
  return usual.length > 0 ? usual : remotes;
}

/** The usual remotes, as `host/owner/name`. */
export async function addressesOf(folder: string): Promise<string[]> {
  const listed = (await git(folder, 'config', '--get-regexp', '^remote\\..*\\.url$')) ?? '';
  const remotes = usualRemotes([...listed.matchAll(/^remote\.(.+)\.url (.+)$/gm)]);
  return uniq(remotes.flatMap(([, , url = '']) => addressIn(url) ?? []));
}

/** `host/owner/name` from `git@host:owner/name.git` or `https://host/owner/name`. */
export function addressIn(url: string): string | undefined {
  const [, host, name] =
    /^(?:\w+:\/\/)?(?:[^@/]+@)?([^/:]+)(?::\d+)?[:/]([\w.-]+\/[\w.-]+?)(?:\.git)?\/?$/.exec(url) ??
    [];
  return name && `${host}/${name}`;
}
