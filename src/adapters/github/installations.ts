import type { Probot } from 'probot';
import type { InstalledRepository } from './app.ts';
import type { Owner } from './owners.ts';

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
  const octokit = await probot.auth(Number(installationId));
  const list = octokit.rest.apps.listReposAccessibleToInstallation;
  return (await octokit.paginate(list, { per_page: 100 })).map(({ id, owner, name }) => ({
    id: String(id),
    installationId,
    owner: owner.login,
    name,
  }));
}
