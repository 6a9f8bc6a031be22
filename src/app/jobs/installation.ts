import type { Probot } from 'probot';
import { type InstalledRepository, locate } from '../../adapters/github/app.ts';
import { saveRepository, setRemoved } from '../../adapters/store/repositories.ts';
import type { Store } from '../../adapters/store/tables.ts';

/** Events can be lost or late, so GitHub is asked whether a repository has the App. The answer is stored. */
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
