import { LRUCache } from 'lru-cache';
import type { Probot } from 'probot';
import type { InstalledRepository, Owner, OwnerRule } from '../adapters/github/app.ts';
import {
  countRepositories,
  identityOf,
  isServed,
  listRepositories,
} from '../adapters/github/app.ts';
import * as repositories from '../adapters/store/repositories.ts';
import { HOUR_MS } from '../core/base/time.ts';
import { scopeOf, type Services } from './services.ts';

export function notServed(owner: string): string {
  return `This server does not serve ${owner}, which is not in ALLOWED_OWNERS. Its operator can add the name there and restart.`;
}

/** Allows the owners in `ALLOWED_OWNERS`, those with a stored repository, and the App's own. */
export function allowedOwners(probot: Probot, { settings, store, log }: Services): OwnerRule {
  const reported = new LRUCache<string, true>({ max: 1000, ttl: HOUR_MS });
  return async (account) => {
    const name = account.owner.toLowerCase();
    if (settings.ALLOWED_OWNERS.some((it) => it === name || it === '*')) return true;
    if (await repositories.isStoredOwner(store, account)) return true;
    const { login, slug } = (await identityOf(probot))?.owner ?? {};
    // An enterprise has a slug and no login. GitHub keeps its Apps within its own organisations.
    if (login ? login.toLowerCase() === name : slug) return true;
    if (!reported.has(name)) {
      log.warn(`Ignoring the installation of ${account.owner}, which is not in ALLOWED_OWNERS`);
      reported.set(name, true);
    }
    return false;
  };
}

/** Starts on a repository that has just got the App, with its recent CI runs. */
export async function welcome(services: Services, repository: InstalledRepository): Promise<void> {
  const { db, enqueue, lookAgain } = scopeOf(services, repository.id);
  await repositories.saveRepository(services.store, repository);
  await db.repository.update({ isBackfillOwed: true, removedAt: null });
  await enqueue('backfill');
  await lookAgain();
}

/** Welcomes the repositories that no webhook named. A failure is left to the next sweep. */
export async function welcomeRest(services: Services, probot: Probot, owner: Owner): Promise<void> {
  const { installationId } = owner;
  try {
    if (!(await isServed(probot, owner))) return;
    const stored = await repositories.storedRepositories(services.store, {
      installationId,
      removedAt: null,
    });
    const known = new Set(stored.map(({ id }) => id));
    // The count costs one request, and the list one for each hundred repositories.
    if (known.size === (await countRepositories(probot, installationId))) return;
    for (const repository of await listRepositories(probot, installationId))
      if (!known.has(repository.id)) await welcome(services, repository);
  } catch (error) {
    services.log.warn({ err: error, installationId }, 'Could not list the repositories');
  }
}
