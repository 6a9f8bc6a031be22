import { randomBytes } from 'node:crypto';
import type { Selectable } from 'kysely';
import type { AppCredentials } from '../github/app.ts';
import { insertOnce } from './rows.ts';
import type { Store, Tables } from './tables.ts';

type AppRow = Selectable<Tables['githubApp']>;

/** The single row about the App. It holds the set-up page's key, which all processes share. */
export async function loadApp(store: Store): Promise<AppRow> {
  const row = await store.selectFrom('githubApp').selectAll().executeTakeFirst();
  if (row) return row;
  await insertOnce(store, 'githubApp', { setupKey: randomBytes(24).toString('hex') }).execute();
  return loadApp(store);
}

export async function updateApp(
  store: Store,
  fields: Partial<Pick<AppRow, 'publicUrl' | 'deliveriesCheckedAt'>>,
): Promise<void> {
  await store.updateTable('githubApp').set(fields).execute();
}

/** Does nothing if credentials are stored already. */
export async function saveCredentials(store: Store, credentials: AppCredentials): Promise<void> {
  await store
    .updateTable('githubApp')
    .set({ credentials: JSON.stringify(credentials) })
    .where('credentials', 'is', null)
    .execute();
}
