import type { GitHubApp, InstalledRepository, Owner } from '../adapters/github/app.ts';
import { saveRepository, storedRepositories } from '../adapters/store/repositories.ts';
import { scopeOf, type Services } from './services.ts';

/** Starts on a repository that has just got the App, with its recent CI runs. */
export async function welcome(services: Services, repository: InstalledRepository): Promise<void> {
  const { db, enqueue, lookAgain } = scopeOf(services, repository.id);
  await saveRepository(services.store, repository);
  await db.repository.update({ isBackfillOwed: true, removedAt: null });
  await enqueue('backfill');
  await lookAgain();
}

/** Welcomes the repositories that no webhook named. A failure is left to the next sweep. */
export async function welcomeRest(services: Services, app: GitHubApp, owner: Owner): Promise<void> {
  const { installationId } = owner;
  try {
    if (!(await app.isServed(owner))) return;
    const stored = await storedRepositories(services.store, { installationId, removedAt: null });
    const known = new Set(stored.map(({ id }) => id));
    // The count costs one request, and the list one for each hundred repositories.
    if (known.size === (await app.countRepositories(owner))) return;
    for (const repository of await app.repositories(owner))
      if (!known.has(repository.id)) await welcome(services, repository);
  } catch (error) {
    services.log.warn({ err: error, installationId }, 'Could not list the repositories');
  }
}
