import type { RestEndpointMethodTypes } from '@octokit/rest';
import type { ProbotOctokit } from 'probot';
import { remembering } from '../../core/base/lists.ts';
import { unlessMissing } from './errors.ts';

export type Person = { id: string; login: string };
/** A person or a bot, as GitHub gives one. */
export type Author = { id: string | number | bigint; login: string; type?: string };

/** One repository, reached with its installation's token or with a person's. */
export type Remote = {
  octokit: Pick<ProbotOctokit, 'rest' | 'paginate' | 'request' | 'graphql'>;
  repo: { owner: string; repo: string };
  /** GitHub tells only those who can write who else can. */
  isReadOnly?: boolean;
};

export type Repository = Remote & {
  id: string;
  url: string;
  /** The login that it writes under. */
  bot: string;
  /** As if the settings asked for one. */
  isDryRun?: boolean;
  /** What the checkout of a `run` redacts, beside the words on the default branch. */
  checkoutWords?: string[];
  /** With a token, counts the requests. Beyond `limit`, they fail as if the rate limit were nearly spent. */
  meter?: { used: number; limit: number; isSpent?: boolean };
  isPublic: boolean;
  hasIssues: boolean;
  defaultBranch: string;
};

/** A repository's host, and whether some others are all of its fork network, which has one visibility. */
export type Kinship = { host: string; areForks: boolean };

type Repos = RestEndpointMethodTypes['repos'];
type Comparison = Repos['compareCommitsWithBasehead']['response']['data'] | undefined;
export type Details = Repos['get']['response']['data'];

export function repositoryFrom(data: Details, octokit: Remote['octokit'], bot: string): Repository {
  const { html_url: url, default_branch: defaultBranch } = data;
  const [isPublic, hasIssues] = [!data.private, data.has_issues ?? true];
  const [id, repo] = [String(data.id), { owner: data.owner.login, repo: data.name }];
  return { octokit, repo, bot, id, url, isPublic, hasIssues, defaultBranch };
}

export function remoteNamed(octokit: Remote['octokit'], fullName: string): Remote {
  const [owner = '', repo = ''] = fullName.split('/');
  return { octokit, repo: { owner, repo } };
}

/** Undefined if it does not exist, or the token cannot see it. */
export async function detailsOf({ octokit, repo }: Remote): Promise<Details | undefined> {
  return (await unlessMissing(octokit.rest.repos.get(repo)))?.data;
}

/** Undefined if GitHub lacks either commit. The changed files come whole with one commit's page. */
export async function compare(at: Remote, base: string, head: string): Promise<Comparison> {
  const range = { ...at.repo, basehead: `${base}...${head}`, per_page: 1 };
  return (await unlessMissing(at.octokit.rest.repos.compareCommitsWithBasehead(range)))?.data;
}

/** Asks GitHub once for a job of the App's or a round of `run`, each of which has its own `repo` object. */
export function askingOnce<T, Args extends unknown[], At extends Remote = Remote>(
  ask: (remote: At, ...args: Args) => Promise<T>,
): typeof ask {
  const answersFor = remembering(() => new Map<string, T>());
  return async (remote, ...args) => {
    const [answers, key] = [answersFor(remote.repo), JSON.stringify(args)];
    if (!answers.has(key)) answers.set(key, await ask(remote, ...args));
    return answers.get(key) as T;
  };
}

const accessOf = askingOnce(({ octokit, repo }, username: string) =>
  unlessMissing(octokit.rest.repos.getCollaboratorPermissionLevel({ ...repo, username })),
);

/** Being able to read a public repository proves nothing, so this asks for write access. */
export async function hasWriteAccess(at: Remote, { id, login }: Author): Promise<boolean> {
  const found = at.isReadOnly ? undefined : (await accessOf(at, login))?.data;
  // A login that its owner gave up can be taken by someone else.
  return String(found?.user?.id) === String(id) && /^(?:admin|write)$/.test(`${found?.permission}`);
}

export async function kinshipOf({ octokit, repo }: Remote, fullNames: string[]): Promise<Kinship> {
  const { data: own } = await octokit.rest.repos.get(repo);
  let areForks = true;
  for (const fullName of fullNames.filter((it) => it !== own.full_name)) {
    const other = await detailsOf(remoteNamed(octokit, fullName));
    areForks &&= (other?.source ?? other)?.id === (own.source ?? own).id;
  }
  return { host: new URL(own.html_url).hostname, areForks };
}
