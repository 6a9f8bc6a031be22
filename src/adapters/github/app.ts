import type { Probot, ProbotOctokit } from 'probot';
import { z } from 'zod';
import { remembering } from '../../core/base/lists.ts';
import { hasStatus, isSuspension, unlessMissing } from './errors.ts';
import { isServed } from './owners.ts';

export type AppCredentials = {
  appId: number;
  privateKey: string;
  webhookSecret: string;
};

export type InstalledRepository = {
  id: string;
  installationId: string;
  owner: string;
  name: string;
};

export type Person = { id: string; login: string };

/** One repository, reached with its installation's token or with a person's. */
export type Remote = {
  octokit: Pick<ProbotOctokit, 'rest' | 'paginate' | 'request' | 'graphql'>;
  repo: { owner: string; repo: string };
  /** GitHub tells only those who can write who else can. */
  isReadOnly?: boolean;
};

/** Undefined if the repository does not exist, lacks the App, or has an owner that is not served. */
async function findRepository(
  probot: Probot,
  repo: Remote['repo'],
): Promise<InstalledRepository | undefined> {
  const found = await findInstalled(probot, repo);
  return found && (await isServed(probot, found)) ? found : undefined;
}

/** The same, whether or not its owner is served. */
export async function findInstalled(
  probot: Probot,
  repo: Remote['repo'],
): Promise<InstalledRepository | undefined> {
  const asApp = await probot.auth();
  const installation = await unlessMissing(asApp.rest.apps.getRepoInstallation(repo));
  if (!installation) return undefined;
  const octokit = await probot.auth(installation.data.id);
  const { data } = await octokit.rest.repos.get(repo);
  const installationId = String(installation.data.id);
  return { id: String(data.id), installationId, owner: data.owner.login, name: data.name };
}

export async function remoteOf(
  probot: Probot,
  { installationId, owner, name }: InstalledRepository,
): Promise<Remote> {
  return { octokit: await probot.auth(Number(installationId)), repo: { owner, repo: name } };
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

const accessOf = askingOnce(async ({ octokit, repo }, username: string) => {
  const request = { ...repo, username };
  return (await unlessMissing(octokit.rest.repos.getCollaboratorPermissionLevel(request)))?.data;
});

/** Being able to read a public repository proves nothing, so this asks for write access. */
export async function hasWriteAccess(remote: Remote, person: Person): Promise<boolean> {
  const found = remote.isReadOnly ? undefined : await accessOf(remote, person.login);
  // A login that its owner gave up can be taken by someone else.
  return (
    String(found?.user?.id) === person.id && ['admin', 'write'].includes(found?.permission ?? '')
  );
}

export type Meter = { used: number; limit: number; isSpent?: boolean };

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
  meter?: Meter;
  isPublic: boolean;
  hasIssues: boolean;
  defaultBranch: string;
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

/** Asks by id, because the name may have changed, and may now be another repository's. */
async function detailsOf(octokit: ProbotOctokit, id: string): Promise<Details> {
  return detailsSchema.parse((await octokit.request('GET /repositories/{id}', { id })).data);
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

export function repositoryFrom(data: unknown, octokit: Remote['octokit'], bot: string): Repository {
  const details = detailsSchema.parse(data);
  return {
    octokit,
    bot,
    id: details.id,
    url: details.html_url,
    repo: { owner: details.owner.login, repo: details.name },
    isPublic: !details.private,
    hasIssues: details.has_issues,
    defaultBranch: details.default_branch,
  };
}

/**
 * A repository's current name and installation. Undefined if it is deleted or lacks the App.
 * Reading it is no test, since an installation's token can read any public repository.
 */
export async function locate(
  probot: Probot,
  { id, installationId, owner, name }: InstalledRepository,
): Promise<InstalledRepository | undefined> {
  try {
    const named = await findRepository(probot, { owner, repo: name });
    if (named?.id === id) return named;
    // It may have been renamed. The token of an installation that is gone gets 401.
    const details = await detailsOf(await probot.auth(Number(installationId)), id);
    return await findRepository(probot, { owner: details.owner.login, repo: details.name });
  } catch (error) {
    if (isSuspension(error)) return { id, installationId, owner, name };
    const isUninstalled = hasStatus(error, 401) && /bad credentials/i.test(String(error));
    if (hasStatus(error, 404) || isUninstalled) return undefined;
    throw error;
  }
}

type Identity = {
  slug?: string;
  client_id?: string;
  html_url?: string;
  owner?: { login?: string; slug?: string } | null;
} | null;
const identities = new WeakMap<Probot, Identity>();

/** The App's own name, client id and owner. GitHub is asked once. */
export async function identityOf(probot: Probot): Promise<Identity> {
  const identity =
    identities.get(probot) ?? (await (await probot.auth()).rest.apps.getAuthenticated()).data;
  identities.set(probot, identity);
  return identity;
}
