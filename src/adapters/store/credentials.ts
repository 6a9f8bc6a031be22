import type { AppCredentials } from '../github/app.ts';
import type { Store } from './tables.ts';

export async function loadCredentials(store: Store): Promise<AppCredentials | undefined> {
  const row = await store.selectFrom('githubApp').select('credentials').executeTakeFirst();
  return row?.credentials;
}

/** The table holds one row, so this fails the second time. */
export async function saveCredentials(store: Store, credentials: AppCredentials): Promise<void> {
  await store
    .insertInto('githubApp')
    .values({ credentials: JSON.stringify(credentials) })
    .execute();
}
