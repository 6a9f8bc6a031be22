import { sql } from 'kysely';
import type { Owner } from '../github/owners.ts';
import type { Store } from './tables.ts';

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
