import { CamelCasePlugin, Kysely, PostgresDialect } from 'kysely';
import pg from 'pg';
import { InputError } from '../../core/base/input-error.ts';
import { hasDatabase, openDirectory } from '../embedded/directory.ts';
import { emptyInMemory } from '../embedded/memory.ts';
import { poolsOn } from '../embedded/pool.ts';
import { type Upkeep, upkeepOf } from '../embedded/space.ts';
import { holdsData, migrate, SCHEMA } from './schema.ts';
import type { Store, Tables } from './tables.ts';

/** Postgres at `url`, or without one an embedded Postgres in `dataDir`. */
export type Location = { url?: string; dataDir: string };

/** `queuePool` is for BullMQ, which finds its own tables through the search path. */
type Pools = { pool: pg.Pool; queuePool: pg.Pool };
type Connection = Pools & { upkeep?: Upkeep; close: () => Promise<void> };
type Database = Connection & { store: Store };
type OnError = (error: Error) => void;

const HOW_TO_MOVE =
  'To move it, run `harnessmith backup FILE` without DATABASE_URL, and `harnessmith restore FILE` with it. To start afresh, remove that folder or point DATA_DIR elsewhere.';
const SET_SEARCH_PATH = 'set search_path to bullmq';
// Without Redis, each worker holds one connection to listen on.
const CONNECTIONS = 20;

/** Connects to the store, and migrates it. */
export async function openDatabase(location: Location, onError: OnError): Promise<Database> {
  const { url, dataDir } = location;
  const connection = await connect(location, onError);
  const { pool } = connection;
  try {
    if (url && hasDatabase(dataDir) && !(await holdsData(pool)))
      throw new InputError(
        `The database at DATABASE_URL is empty, but ${dataDir} holds an embedded store. ${HOW_TO_MOVE}`,
      );
    await migrate(pool);
    return { ...connection, store: storeOn(pool) };
  } catch (error) {
    await connection.close();
    if (error instanceof InputError) throw error;
    const where = url ? 'DATABASE_URL' : 'DATA_DIR';
    throw new InputError(`Cannot use the database (${String(error)}). Check ${where}.`);
  }
}

/** An empty store whose rows never touch the disk. */
export async function openInMemory(): Promise<Pick<Database, 'store' | 'close'>> {
  const pglite = await emptyInMemory((it) => migrate(poolsOn(it).pool));
  return { store: storeOn(poolsOn(pglite).pool), close: () => pglite.close() };
}

export function storeOn(pool: pg.Pool): Store {
  const plugins = [new CamelCasePlugin({ maintainNestedObjectKeys: true })];
  return new Kysely<Tables>({ dialect: new PostgresDialect({ pool }), plugins }).withSchema(SCHEMA);
}

/** `onError` hears of idle connections that break. The pool replaces those. */
export async function connect(at: Location, onError: OnError = () => {}): Promise<Connection> {
  const connection = at.url ? connectToServer(at.url) : await connectToEmbedded(at.dataDir);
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
  const { pool, queuePool } = poolsOn(pglite);
  await pool.query(SET_SEARCH_PATH);
  return { pool, queuePool, upkeep: upkeepOf(pool, dataDir), close: () => pool.end().then(close) };
}
