import { type Selectable, sql } from 'kysely';
import type { InstalledRepository, Owner } from '../github/app.ts';
import type { Store, Tables } from './tables.ts';

/** Whether an owner has a stored repository. Its installation's id outlasts a change of name. */
export async function isStoredOwner(
  store: Store,
  { owner, installationId }: Owner,
): Promise<boolean> {
  const row = await store
    .selectFrom('repositories')
    .select('id')
    .where((it) =>
      it('installationId', '=', installationId).or(sql`lower(owner)`, '=', owner.toLowerCase()),
    )
    .limit(1)
    .executeTakeFirst();
  return row !== undefined;
}

type Summarised = InstalledRepository &
  Pick<Selectable<Tables['repositories']>, 'summary' | 'savings'>;

/** An owner's repositories that have the App, as of each one's last reconcile. */
export function loadSummaries(store: Store, owner: string): Promise<Summarised[]> {
  return store
    .selectFrom('repositories')
    .select(['id', 'installationId', 'owner', 'name', 'summary', 'savings'])
    .where(sql`lower(owner)`, '=', owner.toLowerCase())
    .where('removedAt', 'is', null)
    .orderBy('name')
    .execute();
}

/** The repositories that, as far as the store knows, an installation has now. */
export async function installedIds(store: Store, installationId: string): Promise<Set<string>> {
  const rows = await store
    .selectFrom('repositories')
    .select('id')
    .where('installationId', '=', installationId)
    .where('removedAt', 'is', null)
    .execute();
  return new Set(rows.map(({ id }) => id));
}
