import { CamelCasePlugin, Kysely, Migrator, PostgresDialect } from 'kysely';
import pg from 'pg';
import { InputError } from '../../core/base/input-error.ts';
import { openDirectory } from '../embedded/directory.ts';
import { EmbeddedPool } from '../embedded/pool.ts';
import { up as initial } from './migrations/001-initial.ts';
import { up as groups } from './migrations/002-groups.ts';
import { up as surveys } from './migrations/003-surveys.ts';
import type { Store, Tables } from './tables.ts';

export type Database = {
  store: Store;
  /** For BullMQ, which finds its own tables through the search path. */
  pool: pg.Pool;
  close: () => Promise<void>;
};

type Connection = Omit<Database, 'store'>;

/** A released migration never changes. Add another. */
const MIGRATIONS = {
  '001-initial': { up: initial },
  '002-groups': { up: groups },
  '003-surveys': { up: surveys },
};
const SCHEMA = 'harnessmith';
const SEARCH_PATH = 'bullmq';
// Without Redis, each worker holds one connection to listen on.
const CONNECTIONS = 20;

/** Postgres at `url`, or without one an embedded Postgres in `dataDir`. Either is migrated. */
export async function openDatabase(
  { url, dataDir }: { url?: string; dataDir: string },
  onError: (error: Error) => void,
): Promise<Database> {
  const { pool, close } = url ? connectToServer(url) : await connectToEmbedded(dataDir);
  // Each queue and each worker adds an error listener too.
  pool.setMaxListeners(50).on('error', onError);
  const dialect = new PostgresDialect({ pool });
  try {
    await migrate(new Kysely({ dialect }));
  } catch (error) {
    await close();
    const where = url ? 'DATABASE_URL' : 'DATA_DIR';
    throw new InputError(`Cannot use the database (${String(error)}). Check ${where}.`);
  }
  const plugins = [new CamelCasePlugin({ maintainNestedObjectKeys: true })];
  return { store: new Kysely<Tables>({ dialect, plugins }).withSchema(SCHEMA), pool, close };
}

function connectToServer(connectionString: string): Connection {
  const pool = new pg.Pool({
    connectionString,
    options: `-c search_path=${SEARCH_PATH}`,
    max: CONNECTIONS,
    connectionTimeoutMillis: 30_000,
  });
  // Unhandled, an error on a borrowed connection would end the process. Its next query fails.
  pool.on('connect', (client) => client.on('error', () => {}));
  return { pool, close: () => pool.end() };
}

async function connectToEmbedded(dataDir: string): Promise<Connection> {
  const { pglite, close } = await openDirectory(dataDir);
  const pool = new EmbeddedPool(pglite);
  await pool.query(`set search_path to ${SEARCH_PATH}`);
  return { pool: pool as unknown as pg.Pool, close: () => pool.end().then(close) };
}

async function migrate(db: Kysely<unknown>): Promise<void> {
  const provider = { getMigrations: async () => MIGRATIONS };
  const migrator = new Migrator({ db, provider, migrationTableSchema: SCHEMA });
  const { error } = await migrator.migrateToLatest();
  if (error) throw error;
}
