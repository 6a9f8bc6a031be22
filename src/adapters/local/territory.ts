import { existsSync, realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { uniq } from 'es-toolkit';
import { addressIn, gitRows, isTopOfCheckout, usualRemotes } from './git.ts';

/** The folders on this machine that are one repository's. */
export type Territory = {
  /** The checkout itself, and its other worktrees. */
  roots: string[];
  /** Its remotes, as `host/owner/name`. */
  addresses: string[];
  /** The root that holds a session's folder. Undefined if the folder is another repository's. */
  rootOf: (cwd: string, remote?: string) => string | undefined;
};

export async function territoryOf(repository: string): Promise<Territory> {
  const folder = real(repository);
  // A folder inside a checkout is scanned as a repository of its own.
  const rows: typeof gitRows = isTopOfCheckout(folder) ? gitRows : async () => [];
  const worktrees = await rows(folder, ['worktree', 'list', '--porcelain'], /^worktree (.+)$/gm);
  const remotes = await rows(folder, ['config', '--list'], /^remote\.(.+?)\.url=(.+)$/gm);
  const roots = uniq([folder, ...worktrees.flat().map(real)]);
  const addresses = uniq(usualRemotes(remotes).flatMap(([, url = '']) => addressIn(url) ?? []));
  return {
    roots,
    addresses,
    rootOf(cwd, remote = '') {
      const address = addressIn(remote);
      const isOurRemote = address !== undefined && addresses.includes(address);
      if (address && addresses.length > 0 && !isOurRemote) return undefined;
      // A subfolder that is gone may have been a clone of something else.
      if (!existsSync(cwd) && !roots.includes(resolve(cwd))) return isOurRemote ? cwd : undefined;
      for (let at = resolve(cwd); at !== dirname(at); at = dirname(at)) {
        if (roots.includes(real(at))) return at;
        // A submodule, or a clone that lies inside this one.
        if (existsSync(join(at, '.git'))) break;
      }
      // Codex deletes the worktrees that it makes, but records their remote.
      return isOurRemote ? cwd : undefined;
    },
  };
}

function real(path: string): string {
  return existsSync(path) ? realpathSync(path) : resolve(path);
}
