import { randomBytes } from 'node:crypto';
import type { Selectable } from 'kysely';
import { shortHash } from '../../core/base/text.ts';
import { rowsOf } from './rows.ts';
import type { RepositoryId, Store, Tables } from './tables.ts';

export type TokenRow = Selectable<Tables['tokens']>;
type Holder = { name: string } & (
  { repositoryId: RepositoryId } | { userId: string; canRead: boolean }
);

/** Creates a token and stores only its hash, so the token can never be shown again. */
export async function issueToken(
  store: Store,
  holder: Holder,
): Promise<{ id: string; token: string }> {
  const id = randomBytes(6).toString('hex');
  const token = `hsm_${randomBytes(32).toString('base64url')}`;
  await store
    .insertInto('tokens')
    .values({ id, hash: hashOf(token), ...holder })
    .execute();
  return { id, token };
}

export function findToken(store: Store, token: string): Promise<TokenRow | undefined> {
  return store
    .selectFrom('tokens')
    .selectAll()
    .where('hash', '=', hashOf(token))
    .executeTakeFirst();
}

export function listTokens(
  store: Store,
  repositoryId: RepositoryId,
): Promise<Pick<TokenRow, 'id' | 'name' | 'createdAt'>[]> {
  return rowsOf(store, 'tokens', repositoryId)
    .select(['id', 'name', 'createdAt'])
    .orderBy('createdAt')
    .execute();
}

export async function deleteToken(store: Store, id: string): Promise<void> {
  await store.deleteFrom('tokens').where('id', '=', id).execute();
}

/** A token is 256 random bits, so a fast hash is enough. */
function hashOf(token: string): string {
  return shortHash(token, 64);
}
