import type { Probot, ProbotOctokit } from 'probot';
import { z } from 'zod';
import { remembering } from '../../core/base/lists.ts';
import { hasStatus, isSuspension, unlessMissing } from './errors.ts';

export type AppCredentials = { appId: number; privateKey: string; webhookSecret: string };
export type Person = { id: string; login: string };
/** A person or a bot, as GitHub gives one. */
export type Author = { id: number | bigint; login: string; type?: string };

/** An account on GitHub that has installed the App. */
export type Owner = { owner: string; installationId: string };
export type OwnerRule = (owner: Owner) => Promise<boolean>;
export type InstalledRepository = Owner & { id: string; name: string };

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

export type Identity = {
  slug?: string;
  client_id?: string;
  html_url?: string;
  owner?: { login?: string; slug?: string; type?: string } | null;
};

const detailsSchema = z.object({
  id: z.coerce.string(),
  html_url: z.string(),
  name: z.string(),
  owner: z.object({ login: z.string() }),
  private: z.boolean(),
  archived: z.boolean().optional(),
  has_issues: z.boolean().default(true),
  default_branch: z.string(),
});
type Details = z.infer<typeof detailsSchema>;

const identities = new WeakMap<Probot, Identity | null>();
const ownerRules = new WeakMap<Probot, OwnerRule>();

/** The App's own name, client id and owner. GitHub is asked once. */
export async function identityOf(probot: Probot): Promise<Identity | null> {
  const identity =
    identities.get(probot) ?? (await (await probot.auth()).rest.apps.getAuthenticated()).data;
  identities.set(probot, identity);
  return identity;
}

/** Anyone can install a public App. For an owner that fails the rule, it counts as not installed. */
export function serveOnly(probot: Probot, rule: OwnerRule): void {
  ownerRules.set(probot, rule);
}

export async function isServed(probot: Probot, owner: Owner): Promise<boolean> {
  return (await ownerRules.get(probot)?.(owner)) ?? false;
}

/** Every account that has installed the App and has not suspended it. */
export async function activeInstallations(probot: Probot): Promise<Owner[]> {
  const octokit = await probot.auth();
  const all = await octokit.paginate(octokit.rest.apps.listInstallations, { per_page: 100 });
  // An enterprise's own installation has no login, and no repositories.
  return all.flatMap(({ id, account, suspended_at }) =>
    account?.login && !suspended_at ? { owner: account.login, installationId: String(id) } : [],
  );
}

export async function countRepositories(probot: Probot, installationId: string): Promise<number> {
  const { apps } = (await probot.auth(Number(installationId))).rest;
  return (await apps.listReposAccessibleToInstallation({ per_page: 1 })).data.total_count;
}

export async function listRepositories(
  probot: Probot,
  installationId: string,
): Promise<InstalledRepository[]> {
  const { paginate, rest } = await probot.auth(Number(installationId));
  const all = await paginate(rest.apps.listReposAccessibleToInstallation, { per_page: 100 });
  return all.map((it) => ({
    id: `${it.id}`,
    installationId,
    owner: it.owner.login,
    name: it.name,
  }));
}

/** Undefined if the repository does not exist or lacks the App. Its owner may not be served. */
export async function findInstalled(
  probot: Probot,
  repo: Remote['repo'],
): Promise<InstalledRepository | undefined> {
  const found = await unlessMissing((await probot.auth()).rest.apps.getRepoInstallation(repo));
  if (!found) return undefined;
  const { id, owner, name } = (await (await probot.auth(found.data.id)).rest.repos.get(repo)).data;
  return { id: String(id), installationId: String(found.data.id), owner: owner.login, name };
}

/**
 * A repository's current name and installation. Undefined if it is deleted, lacks the App, or is not
 * served. Reading it is no test, since an installation's token can read any public repository.
 */
export async function locate(
  probot: Probot,
  { id, installationId, owner, name }: InstalledRepository,
): Promise<InstalledRepository | undefined> {
  try {
    let found = await findInstalled(probot, { owner, repo: name });
    if (found?.id !== id) {
      // It may have been renamed. The token of an installation that is gone gets 401.
      const details = await detailsOf(await probot.auth(Number(installationId)), id);
      found = await findInstalled(probot, { owner: details.owner.login, repo: details.name });
    }
    return found && (await isServed(probot, found)) ? found : undefined;
  } catch (error) {
    if (isSuspension(error)) return { id, installationId, owner, name };
    const isUninstalled = hasStatus(error, 401) && /bad credentials/i.test(String(error));
    if (hasStatus(error, 404) || isUninstalled) return undefined;
    throw error;
  }
}

export async function remoteOf(probot: Probot, stored: InstalledRepository): Promise<Remote> {
  const repo = { owner: stored.owner, repo: stored.name };
  return { octokit: await probot.auth(Number(stored.installationId)), repo };
}

/** Undefined if the repository is gone or archived, or the App is suspended or removed there. */
export async function openRepository(
  probot: Probot,
  { id, installationId }: InstalledRepository,
): Promise<Repository | undefined> {
  const octokit = await probot.auth(Number(installationId));
  const details = await unlessMissing(detailsOf(octokit, id)).catch((error: unknown) => {
    if (!isSuspension(error)) throw error;
  });
  if (!details || details.archived) return undefined;
  return repositoryFrom(details, octokit, `${(await identityOf(probot))?.slug}[bot]`);
}

/** Asks by id, because the name may have changed, and may now be another repository's. */
async function detailsOf(octokit: ProbotOctokit, id: string): Promise<Details> {
  return detailsSchema.parse((await octokit.request('GET /repositories/{id}', { id })).data);
}

export function repositoryFrom(data: unknown, octokit: Remote['octokit'], bot: string): Repository {
  const { id, html_url: url, owner, name, ...details } = detailsSchema.parse(data);
  const { has_issues: hasIssues, default_branch: defaultBranch } = details;
  const repo = { owner: owner.login, repo: name };
  return { octokit, repo, bot, id, url, isPublic: !details.private, hasIssues, defaultBranch };
}

/** Asks GitHub once for a job of the App's or a round of `run`, each of which has its own `repo` object. */
export function askingOnce<T, Args extends unknown[]>(
  ask: (remote: Remote, ...args: Args) => Promise<T>,
): typeof ask {
  const answersFor = remembering(() => new Map<string, T>(), new WeakMap<object, Map<string, T>>());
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
export async function hasWriteAccess(
  remote: Remote,
  { id, login }: Person | Author,
): Promise<boolean> {
  const found = remote.isReadOnly ? undefined : (await accessOf(remote, login))?.data;
  // A login that its owner gave up can be taken by someone else.
  return String(found?.user?.id) === String(id) && /^(?:admin|write)$/.test(`${found?.permission}`);
}

export async function kinshipOf({ octokit, repo }: Remote, fullNames: string[]): Promise<Kinship> {
  const { data: own } = await octokit.rest.repos.get(repo);
  let areForks = true;
  for (const fullName of fullNames.filter((it) => it !== own.full_name)) {
    const [owner = '', name = ''] = fullName.split('/');
    const other = (await unlessMissing(octokit.rest.repos.get({ owner, repo: name })))?.data;
    areForks &&= (other?.source ?? other)?.id === (own.source ?? own).id;
  }
  return { host: new URL(own.html_url).hostname, areForks };
}
