import type { Probot } from 'probot';
import {
  activeInstallations,
  countRepositories,
  type InstalledRepository,
  isServed,
  listRepositories,
  locate,
  type Owner,
} from '../../adapters/github/app.ts';
import { installedIds } from '../../adapters/store/owners.ts';
import { saveRepository, setRemoved, updateRepository } from '../../adapters/store/repositories.ts';
import type { Store } from '../../adapters/store/tables.ts';
import type { Services } from '../services.ts';

/** Asks GitHub whether a repository still has the App, and stores it. Webhooks can be lost. */
export async function confirmInstallation(
  store: Store,
  probot: Probot,
  stored: InstalledRepository,
): Promise<InstalledRepository | undefined> {
  const current = await locate(probot, stored);
  if (current) await saveRepository(store, current);
  await setRemoved(store, stored.id, !current);
  return current;
}

/** Starts on a repository that has just got the App, with its recent CI runs. */
export async function welcome(
  { store, queues, lookAgain }: Services,
  repository: InstalledRepository,
): Promise<void> {
  const { id } = repository;
  await saveRepository(store, repository);
  await updateRepository(store, id, { isBackfillOwed: true, removedAt: null });
  await queues.backfill.add(id);
  await lookAgain(id);
}

/** Welcomes the repositories that no webhook named. A failure is left to the next sweep. */
export async function welcomeTheRest(
  services: Services,
  probot: Probot,
  account: Owner,
): Promise<void> {
  const { installationId } = account;
  try {
    if (!(await isServed(probot, account))) return;
    const known = await installedIds(services.store, installationId);
    // The count costs one request, and the list one for each hundred repositories.
    if (known.size === (await countRepositories(probot, installationId))) return;
    for (const repository of await listRepositories(probot, installationId))
      if (!known.has(repository.id)) await welcome(services, repository);
  } catch (error) {
    services.log.warn({ err: error, installationId }, 'Could not list the repositories');
  }
}

/** Makes up for lost webhooks, and for those that were ignored before their owner was allowed. */
export async function sweepInstallations(services: Services): Promise<void> {
  await services
    .exclusively('installations', async () => {
      const app = await services.github();
      if (!app) return;
      for (const account of await activeInstallations(app.probot))
        await welcomeTheRest(services, app.probot, account);
    })
    .catch((error: unknown) => services.log.warn({ err: error }, 'Could not list installations'));
}
