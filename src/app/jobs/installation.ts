import type { Probot } from 'probot';
import { type InstalledRepository, locate } from '../../adapters/github/app.ts';
import { saveRepository, setRemoved } from '../../adapters/store/repositories.ts';
import type { Store } from '../../adapters/store/tables.ts';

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
