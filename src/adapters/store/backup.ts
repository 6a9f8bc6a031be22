import { createReadStream, createWriteStream, existsSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { pipeline as connectStreams } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { CompiledQuery } from 'kysely';
import type pg from 'pg';
import { z } from 'zod';
import { InputError } from '../../core/base/input-error.ts';
import { parseJson } from '../../core/base/json.ts';
import { hasDatabase } from '../embedded/directory.ts';
import { syncPath } from '../embedded/disk.ts';
import { connect, type Location, storeOn } from './database.ts';
import { holdsData, lastMigration, migrate, MIGRATIONS, SCHEMA } from './schema.ts';

// A backup is gzipped JSON Lines: a header, and then each row in Postgres's own text form, which
// every version of Postgres reads. It leaves out the queue, which the sweep rebuilds.
const headerSchema = z.object({ harnessmithBackup: z.literal(1), migration: z.string() });
const rowSchema = z.tuple([z.string(), z.string()]);

type Query = <Row>(text: string, parameters?: unknown[]) => Promise<Row[]>;
type Lines = AsyncGenerator<string, undefined>;

/** For each column that numbers its rows, a statement that moves the counter beyond them. */
const NEXT_IDS = `select format(
    'select setval(pg_get_serial_sequence(%1$L, %2$L), max(%2$I)) from %1$s',
    '${SCHEMA}.' || table_name, column_name) as next
  from information_schema.columns where table_schema = '${SCHEMA}' and is_identity = 'YES'`;

// Few, since one row can hold a session of many megabytes.
const ROWS_AT_ONCE = 10;

/** Writes the whole store to `file`, as it is at one moment. Returns the number of rows. */
export async function backUp(location: Location, file: string): Promise<number> {
  const variable = location.url ? 'DATABASE_URL' : 'DATA_DIR';
  const nothing = new InputError(`There is no store to back up. Check ${variable}.`);
  if (!location.url && !hasDatabase(location.dataDir)) throw nothing;
  const { pool, close } = await connect(location);
  // A backup that fails must not replace a good one.
  const draft = `${file}.${process.pid}.partial`;
  let count = 0;

  async function* lines(query: Query, migration: string): AsyncGenerator<string> {
    yield `${JSON.stringify({ harnessmithBackup: 1, migration })}\n`;
    for (const table of await tablesOf(query)) {
      await query(`declare dump cursor for select t::text from ${SCHEMA}.${table} t`);
      const next = (): Promise<{ t: string }[]> => query(`fetch ${ROWS_AT_ONCE} from dump`);
      for (let rows; (rows = await next()).length > 0; count += rows.length)
        for (const { t } of rows) yield `${JSON.stringify([table, t])}\n`;
      await query('close dump');
    }
  }

  try {
    const migration = await lastMigration(pool);
    if (!migration || !(await holdsData(pool))) throw nothing;
    if (existsSync(file) && !(await isBackup(file)))
      throw new InputError(`${file} exists and is no backup, so it was left as it is.`);
    const secret = { mode: 0o600, flush: true };
    await inTransaction(pool, (query) =>
      pipeline(lines(query, migration), createGzip(), createWriteStream(draft, secret)),
    );
    await rename(draft, file);
    syncPath(dirname(file));
    return count;
  } catch (error) {
    await rm(draft, { force: true }).catch(() => {});
    throw explained(error, `Cannot back up to ${file}`);
  } finally {
    await close();
  }
}

async function isBackup(file: string): Promise<boolean> {
  const lines = linesOf(file);
  const first = await lines.next().catch(() => undefined);
  await lines.return(undefined);
  return headerSchema.safeParse(parseJson(first?.value ?? '')).success;
}

/** Fills an empty store from `file`, with all of its rows or none. Returns their number. */
export async function restore(location: Location, file: string): Promise<number> {
  const lines = linesOf(file);
  try {
    const header = headerSchema.safeParse(parseJson((await lines.next()).value ?? '')).data;
    if (!header) throw new InputError(`${file} was not made by \`harnessmith backup\`.`);
    if (!Object.hasOwn(MIGRATIONS, header.migration))
      throw new InputError(`${file} is from a newer Harnessmith. Upgrade this one first.`);
    const { pool, close } = await connect(location);
    return await fill(pool, header.migration, lines).finally(close);
  } catch (error) {
    throw explained(error, `Cannot restore ${file}`);
  } finally {
    await lines.return(undefined);
  }
}

async function fill(pool: pg.Pool, migration: string, lines: Lines): Promise<number> {
  if (await holdsData(pool))
    throw new InputError('The store holds data already. Restore into a new DATA_DIR or database.');
  // The rows fit the tables of their own release. The server's next start migrates them.
  if (((await lastMigration(pool)) ?? '') > migration)
    await pool.query(`drop schema ${SCHEMA} cascade`);
  await migrate(pool, migration);
  return inTransaction(pool, async (query) => {
    const tables = await tablesOf(query);
    // A server that was started on the empty store has left its set-up key there.
    await query(`truncate ${tables.map((table) => `${SCHEMA}.${table}`).join()}`);
    let count = 0;
    for await (const line of lines) {
      const [table = '', row] = rowSchema.safeParse(parseJson(line)).data ?? [];
      if (!tables.includes(table)) throw new Error(`line ${count + 2} is not a row of the store`);
      const insert = `insert into ${SCHEMA}.${table} overriding system value
          select * from unnest(array[$1::text::${SCHEMA}.${table}])`;
      await query(insert, [row]);
      count++;
    }
    for (const { next } of await query<{ next: string }>(NEXT_IDS)) await query(next);
    return count;
  });
}

/** The store's tables, with those first that others refer to. */
async function tablesOf(query: Query): Promise<string[]> {
  const rows = await query<{ name: string }>(`select quote_ident(relname) as name from pg_class
    where relnamespace = '${SCHEMA}'::regnamespace and relkind = 'r' and relname !~ '^kysely_'
    order by oid not in (select confrelid from pg_constraint), oid`);
  return rows.map(({ name }) => name);
}

function inTransaction<T>(pool: pg.Pool, work: (query: Query) => Promise<T>): Promise<T> {
  const builder = storeOn(pool).transaction().setIsolationLevel('repeatable read');
  return builder.execute(async (transaction) => {
    const query: Query = async (text, parameters) =>
      (await transaction.executeQuery<never>(CompiledQuery.raw(text, parameters))).rows;
    await query('set local datestyle = iso');
    return work(query);
  });
}

/** Not `readline`, which in newer Nodes also splits at U+2028, and JSON leaves that unescaped. */
async function* linesOf(file: string): Lines {
  // A failure anywhere comes out of the iteration. gzip's checksum finds a file that is cut short.
  const text = connectStreams(createReadStream(file), createGunzip(), () => {}).setEncoding('utf8');
  let rest = '';
  for await (const chunk of text as AsyncIterable<string>) {
    const [first, ...others] = chunk.split('\n');
    const lines = [rest + first, ...others];
    rest = lines.pop() ?? '';
    yield* lines;
  }
  if (rest) yield rest;
}

function explained(error: unknown, what: string): InputError {
  if (error instanceof InputError) return error;
  const { code, message } = error as NodeJS.ErrnoException;
  const cause = code?.startsWith('Z_') ? 'it is damaged, cut short or not a backup' : message;
  return new InputError(`${what}: ${cause || code}.`);
}
