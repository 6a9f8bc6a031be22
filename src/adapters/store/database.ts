import type { PGlite } from '@electric-sql/pglite';
import { CamelCasePlugin, Kysely, Migrator, PostgresDialect } from 'kysely';
import pg from 'pg';
import { InputError } from '../../core/base/input-error.ts';
import { hasDatabase, openDirectory } from '../embedded/directory.ts';
import { emptyInMemory } from '../embedded/memory.ts';
import { EmbeddedPool } from '../embedded/pool.ts';
import { type Upkeep, upkeepOf } from '../embedded/space.ts';
import { up as initial } from './migrations/001-initial.ts';
import { up as groups } from './migrations/002-groups.ts';
import { up as surveys } from './migrations/003-surveys.ts';
import { up as reviewsAndCheckpoints } from './migrations/004-reviews-and-checkpoints.ts';
import { up as replays } from './migrations/005-replays.ts';
import { up as ledgers } from './migrations/006-ledgers.ts';
import type { Store, Tables } from './tables.ts';

export type Database = {
  store: Store;
  pool: pg.Pool;
  /** For BullMQ, which finds its own tables through the search path. */
  queuePool: pg.Pool;
  /** Only the embedded store needs it. */
  upkeep?: Upkeep;
  close: () => Promise<void>;
};

/** Postgres at `url`, or without one an embedded Postgres in `dataDir`. */
export type Location = { url?: string; dataDir: string };

type Connection = Omit<Database, 'store'>;

/** A released migration never changes. Add another. */
export const MIGRATIONS = {
  '001-initial': { up: initial },
  '002-groups': { up: groups },
  '003-surveys': { up: surveys },
  '004-reviews-and-checkpoints': { up: reviewsAndCheckpoints },
  '005-replays': { up: replays },
  '006-ledgers': { up: ledgers },
};
export const SCHEMA = 'harnessmith';
const SET_SEARCH_PATH = 'set search_path to bullmq';
// Without Redis, each worker holds one connection to listen on.
const CONNECTIONS = 20;

/** Connects to the store, and migrates it. */
export async function openDatabase(
  location: Location,
  onError: (error: Error) => void,
): Promise<Database> {
  const { url, dataDir } = location;
  const { pool, queuePool, upkeep, close } = await connect(location, onError);
  try {
    if (url && hasDatabase(dataDir) && !(await holdsData(pool))) throw leftBehind(dataDir);
    await migrate(pool);
  } catch (error) {
    await close();
    if (error instanceof InputError) throw error;
    const where = url ? 'DATABASE_URL' : 'DATA_DIR';
    throw new InputError(`Cannot use the database (${String(error)}). Check ${where}.`);
  }
  return { store: storeOn(pool), pool, queuePool, upkeep, close };
}

/** An empty store whose rows never touch the disk. */
export async function openInMemory(): Promise<Pick<Database, 'store' | 'close'>> {
  const poolOn = (it: PGlite): pg.Pool => EmbeddedPool.over(it) as unknown as pg.Pool;
  const pglite = await emptyInMemory((it) => migrate(poolOn(it)));
  return { store: storeOn(poolOn(pglite)), close: () => pglite.close() };
}

function storeOn(pool: pg.Pool): Store {
  const plugins = [new CamelCasePlugin({ maintainNestedObjectKeys: true })];
  return new Kysely<Tables>({ dialect: new PostgresDialect({ pool }), plugins }).withSchema(SCHEMA);
}

function leftBehind(dataDir: string): InputError {
  return new InputError(
    `The database at DATABASE_URL is empty, but ${dataDir} holds an embedded store. To move it, ` +
      'run `harnessmith backup FILE` without DATABASE_URL, and `harnessmith restore FILE` with it. ' +
      'To start afresh, remove that folder or point DATA_DIR elsewhere.',
  );
}

/** `onError` hears of idle connections that break. The pool replaces those. */
export async function connect(
  { url, dataDir }: Location,
  onError: (error: Error) => void = () => {},
): Promise<Connection> {
  const connection = url ? connectToServer(url) : await connectToEmbedded(dataDir);
  // Each queue and each worker adds an error listener too.
  connection.queuePool.setMaxListeners(50).on('error', onError);
  return connection;
}

function connectToServer(connectionString: string): Connection {
  const pool = new pg.Pool({
    connectionString,
    // PgBouncer refuses the search path as a start-up option.
    // oxlint-disable-next-line typescript/no-misused-promises -- pg awaits it, unlike its types say
    onConnect: (client) => client.query(SET_SEARCH_PATH),
    max: CONNECTIONS,
    connectionTimeoutMillis: 30_000,
  });
  // Unhandled, an error on a borrowed connection would end the process. Its next query fails.
  pool.on('connect', (client) => client.on('error', () => {}));
  return { pool, queuePool: pool, close: () => pool.end() };
}

async function connectToEmbedded(dataDir: string): Promise<Connection> {
  const { pglite, close } = await openDirectory(dataDir);
  const embedded = EmbeddedPool.over(pglite);
  const pool = embedded as unknown as pg.Pool;
  // Most commits are the queue's, and the sweep replaces a job that is lost.
  const queuePool = embedded.withoutSyncing() as unknown as pg.Pool;
  await pool.query(SET_SEARCH_PATH);
  return { pool, queuePool, upkeep: upkeepOf(pool, dataDir), close: () => pool.end().then(close) };
}

/** Runs the migrations up to the one named, or all. */
export async function migrate(pool: pg.Pool, last?: string): Promise<void> {
  const db = new Kysely({ dialect: new PostgresDialect({ pool }) });
  const provider = { getMigrations: async () => MIGRATIONS };
  const migrator = new Migrator({ db, provider, migrationTableSchema: SCHEMA });
  const { error } = await (last ? migrator.migrateTo(last) : migrator.migrateToLatest());
  if (error) throw error;
}

/** Undefined in a database that Harnessmith has never used. */
export async function lastMigration(pool: pg.Pool): Promise<string | undefined> {
  const table = `${SCHEMA}.kysely_migration`;
  const found = await pool.query('select 1 where to_regclass($1) is not null', [table]);
  if (found.rows.length === 0) return undefined;
  const { rows } = await pool.query<{ name: string }>(`select name from ${table} order by 1 desc`);
  return rows[0]?.name;
}

/** Whether it knows an App, a repository or a login. All other data belongs to one of those. */
export async function holdsData(pool: pg.Pool): Promise<boolean> {
  if (!(await lastMigration(pool))) return false;
  const { rows } = await pool.query(`
    select 1 from ${SCHEMA}.github_app where credentials is not null
    union all select 1 from ${SCHEMA}.repositories
    union all select 1 from ${SCHEMA}.tokens limit 1`);
  return rows.length > 0;
}
