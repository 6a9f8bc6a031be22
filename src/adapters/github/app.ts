import type { Logger } from 'pino';
import { Probot, ProbotOctokit } from 'probot';

export type AppCredentials = {
  appId: number;
  privateKey: string;
  webhookSecret: string;
  /** The server's address, as the operator gave it on the set-up page. */
  publicUrl?: string;
};

export type InstalledRepository = {
  id: string;
  installationId: string;
  owner: string;
  name: string;
};

export type Person = { id: string; login: string };

/** One repository, reached with its installation's token. */
export type Remote = { octokit: ProbotOctokit; repo: { owner: string; repo: string } };

export function createProbot(credentials: AppCredentials, baseUrl: string, log: Logger): Probot {
  const { appId, privateKey, webhookSecret: secret } = credentials;
  // Left on, these plugins repeat a POST that may have worked, and wait out a rate limit while
  // holding a worker. A failed job is retried from the start instead, with fresh facts.
  const Octokit = ProbotOctokit.defaults((options: object) => ({
    ...options,
    retry: { enabled: false },
    throttle: { enabled: false },
  }));
  return new Probot({ appId, privateKey, secret, baseUrl, log, Octokit });
}

/** Nothing if the repository does not exist or the App is not installed on it. */
export async function findRepository(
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

/** Being able to read a public repository proves nothing, so this asks for write access. */
export async function hasWriteAccess(
  probot: Probot,
  repository: InstalledRepository,
  person: Person,
): Promise<boolean> {
  const octokit = await probot.auth(Number(repository.installationId));
  const request = { owner: repository.owner, repo: repository.name, username: person.login };
  const found = await unlessMissing(octokit.rest.repos.getCollaboratorPermissionLevel(request));
  // A login that its owner gave up can be taken by someone else.
  return (
    String(found?.data.user?.id) === person.id &&
    ['admin', 'write'].includes(found?.data.permission ?? '')
  );
}

export async function unlessMissing<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    // The git routes of an empty repository answer 409.
    const { status } = error as { status?: number };
    if (status === 404 || status === 409) return undefined;
    throw error;
  }
}
