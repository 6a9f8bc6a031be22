import { LRUCache } from 'lru-cache';
import type { Probot } from 'probot';
import { identityOf, type OwnerRule } from '../adapters/github/app.ts';
import { isStoredOwner } from '../adapters/store/owners.ts';
import { HOUR_MS } from '../core/base/time.ts';
import type { Services } from './services.ts';

export function notServed(owner: string): string {
  return `This server does not serve ${owner}, which is not in ALLOWED_OWNERS. Its operator can add the name there and restart.`;
}

/** Allows the owners in `ALLOWED_OWNERS`, those with a stored repository, and the App's own. */
export function allowedOwners(probot: Probot, { settings, store, log }: Services): OwnerRule {
  const reported = new LRUCache<string, true>({ max: 1000, ttl: HOUR_MS });
  return async (account) => {
    const name = account.owner.toLowerCase();
    if (settings.ALLOWED_OWNERS.some((it) => it === name || it === '*')) return true;
    if (await isStoredOwner(store, account)) return true;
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
