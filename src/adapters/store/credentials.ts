import { randomBytes } from 'node:crypto';
import { shortHash } from '../../core/base/text.ts';
import { type RepositoryId, type Row, type Store, wholeTable } from './tables.ts';

type Holder = { repositoryId: RepositoryId } | { userId: string; canRead: boolean };
type Issued = { id: string; token: string };

/** The single row about the App. It holds the set-up page's key, which all processes share. */
export async function loadApp(store: Store): Promise<Row<'githubApp'>> {
  const app = wholeTable(store, 'githubApp');
  const row = await app.find();
  if (row) return row;
  await app.insertOnce({ setupKey: randomBytes(24).toString('hex') }).execute();
  return loadApp(store);
}

/** Creates a token and stores only its hash, so the token can never be shown again. */
export async function issueToken(store: Store, holder: Holder & { name: string }): Promise<Issued> {
  const id = randomBytes(6).toString('hex');
  const token = `hsm_${randomBytes(32).toString('base64url')}`;
  const row = { id, hash: hashOf(token), ...holder };
  await store.insertInto('tokens').values(row).execute();
  return { id, token };
}

export function findToken(store: Store, token: string): Promise<Row<'tokens'> | undefined> {
  return wholeTable(store, 'tokens').find({ hash: hashOf(token) });
}

/** A token is 256 random bits, so a fast hash is enough. */
function hashOf(token: string): string {
  return shortHash(token, 64);
}
