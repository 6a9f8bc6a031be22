import { existsSync, realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { uniq } from 'es-toolkit';
import { InputError } from '../../core/base/input-error.ts';
import type { Kinship } from '../github/remote.ts';
import { git, gitRows, isTopOfCheckout, outputOf } from './git.ts';

// A target is `host/owner/name` for a remote, or `owner/name` for a repository that a person named.

export const NO_TOKEN = 'Set GH_TOKEN or GITHUB_TOKEN, or log in with `gh auth login`.';
const BAD_TOKEN =
  'The GitHub token holds a space, a line break or another character that no token has.';
const CHOICE = 'harnessmith.repository';
/** Stands for a remote such as a folder, or a project in a GitLab subgroup. */
const ELSEWHERE = 'a remote that is not on GitHub';

/** A checkout, and the flags that named it or its repository. */
type Place = { repository: string; to?: string; repo?: string };

/** It is not certain which repository a checkout's sessions were made in. */
export class DoubtfulTarget extends InputError {
  constructor(reason: string) {
    const forGood = `for good with \`git config ${CHOICE} OWNER/NAME\``;
    super(`${reason} Name the repository with --to OWNER/NAME, or ${forGood}.`);
  }
}

export async function chosenTarget(folder: string): Promise<string[] | undefined> {
  const chosen = await git(folder, 'config', '--local', CHOICE);
  return chosen ? [chosen] : undefined;
}

/** The repositories that a checkout's sessions may have been made in. */
export async function targetsOf(folder: string): Promise<string[]> {
  const all = await gitRows(folder, ['remote', '--verbose'], /^(\S+)\t(.+) \((fetch|push)\)/gm);
  // Work is also pushed to whichever remote git is set to use, under any name.
  const keys = '^(remote\\.pushdefault|branch\\..*remote)$';
  const used = (await gitRows(folder, ['config', '--get-regexp', keys], /^\S+ (\S+)/gm)).flat();
  const remotes = [...usualRemotes(all), ...all.filter(([name = '']) => used.includes(name))];
  // People switch pushing off with an address such as `no_push`.
  const addresses = remotes.flatMap(
    ([, url = '', use]) => addressIn(url) ?? (use === 'push' && !/[:/]/.test(url) ? [] : ELSEWHERE),
  );
  return (await chosenTarget(folder)) ?? uniq(addresses);
}

/** For a command that sends. A codespace has GITHUB_REPOSITORY too, in whatever clone one stands. */
export async function targetsFor({ repository, to, repo }: Place): Promise<string[]> {
  if (to) return [to];
  const { CODESPACES, GITHUB_ACTIONS, GITHUB_REPOSITORY } = process.env;
  const targets = await targetsOf(repository);
  const isImplied = !repo && (GITHUB_ACTIONS || (targets.length === 0 && !CODESPACES));
  return GITHUB_REPOSITORY && isImplied ? [GITHUB_REPOSITORY] : targets;
}

/** Each target's `owner/name`. */
export function namesOf(targets: string[]): string[] {
  const names = uniq(targets.map((it) => it.split('/').slice(-2).join('/')));
  if (!names.some((it) => it.includes('/')))
    throw new DoubtfulTarget('This checkout has no GitHub remote.');
  if (!names.every((it) => it.includes('/'))) throw severalOf(targets);
  return names;
}

/** Refuses a repository unless each remote is that repository, or of its fork network. */
export async function requireKin(targets: string[], ask: () => Promise<Kinship>): Promise<void> {
  const hosts = targets.flatMap((it) => it.split('/').slice(0, -2));
  if (hosts.length === 0 && targets.length === 1) return;
  const { host, areForks } = await ask();
  for (const other of uniq(hosts)) {
    if (!(await leadsTo(other, host)))
      throw new DoubtfulTarget(`This checkout has a remote on ${other}, which is not ${host}.`);
  }
  if (!areForks) throw severalOf(targets);
}

function severalOf(targets: string[]): DoubtfulTarget {
  return new DoubtfulTarget(`This checkout's sessions may belong to ${targets.join(' or to ')}.`);
}

/** People with two accounts give GitHub an alias in their SSH settings. `ssh -G` only prints those. */
async function leadsTo(alias: string, host: string): Promise<boolean> {
  const isHost = (it = ''): boolean => it.toLowerCase().replace(/^(?:ssh|www)\./, '') === host;
  if (isHost(alias)) return true;
  const settings = await outputOf('ssh', ['-G', '--', alias], { timeout: 5000 });
  return isHost(/^hostname (\S+)/m.exec(settings ?? '')?.[1]);
}

export function githubApiUrl(): string {
  const baseUrl = process.env.GITHUB_API_URL || 'https://api.github.com';
  if (!URL.canParse(baseUrl)) throw new InputError('GITHUB_API_URL is not a URL.');
  return baseUrl.replace(/\/$/, '');
}

/** A person's or a job's token: from the environment, or else from `gh`. */
export async function githubToken(): Promise<string | undefined> {
  const { GH_TOKEN, GITHUB_TOKEN } = process.env;
  const host = (): string => new URL(githubApiUrl()).hostname.replace(/^api\./, '');
  const token =
    GH_TOKEN || GITHUB_TOKEN || (await outputOf('gh', ['auth', 'token', '--hostname', host()]));
  // The error for a bad header would quote it.
  if (!token || /^[!-~]+$/.test(token.trim())) return token?.trim();
  throw new InputError(BAD_TOKEN);
}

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

/** Of rows that start with a remote's name, `upstream` and `origin`, or all if there is neither. */
function usualRemotes(remotes: string[][]): string[][] {
  const usual = ['upstream', 'origin'].flatMap((it) => remotes.filter(([name]) => name === it));
  return usual.length > 0 ? usual : remotes;
}

const ADDRESS = /^(?:\w+:\/\/)?(?:[^@/]+@)?([^/:]+)(?::\d+)?[:/]([\w.-]+\/[\w.-]+?)(?:\.git)?\/?$/;

/** `host/owner/name` from `git@host:owner/name.git` or `https://host/owner/name`. */
function addressIn(url: string): string | undefined {
  return ADDRESS.exec(url)?.slice(1).join('/');
}
