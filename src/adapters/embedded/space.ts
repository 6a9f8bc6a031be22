import { readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Mutex } from 'async-mutex';
import type pg from 'pg';
import { z } from 'zod';
import { parseJson } from '../../core/base/json.ts';
import { DAY_MS } from '../../core/base/time.ts';
import { syncPath } from './disk.ts';

// Less waste than this is not worth a rewrite, during which every other query waits.
const SLACK_BYTES = 4 * 1024 * 1024;
const OUR_TABLES = `from pg_class where relkind = 'r'
  and relnamespace in (select oid from pg_namespace where nspname in ('harnessmith', 'bullmq'))`;

const rewriteSchema = z.object({ at: z.number(), bytes: z.number() });

/** What a Postgres server's background processes do, and PGlite has none of. */
export type Upkeep = {
  /** Frees the space of deleted rows, and rewrites the files if that is due. */
  tidy: () => Promise<void>;
  /** Makes the next `tidy` rewrite the files, also after a restart. */
  eraseSoon: () => Promise<void>;
};

/**
 * A deleted row's text stays in its table's file until that is rewritten. A rewrite is due once a
 * day, when the tables have doubled, and when the note about the last one is missing.
 */
export function upkeepOf(pool: pg.Pool, dataDir: string): Upkeep {
  const note = noteIn(dataDir);
  const turn = new Mutex();

  async function tidy(): Promise<void> {
    // Otherwise a log file is kept for reuse, with its old text in it.
    for (const step of ['set wal_recycle = off', 'vacuum', 'checkpoint']) await pool.query(step);
    const last = rewriteSchema.safeParse(parseJson(await readFile(note, 'utf8').catch(() => '')));
    const { at, bytes } = last.data ?? { at: 0, bytes: 0 };
    if (Date.now() - at < DAY_MS && (await sizeOfTables(pool)) < 2 * bytes + SLACK_BYTES) return;
    await rewrite(pool);
    await noteRewrite(dataDir, await sizeOfTables(pool));
  }

  const dropNote = (): Promise<void> => rm(note, { force: true }).then(() => syncPath(dataDir));
  return { tidy: () => turn.runExclusive(tidy), eraseSoon: () => turn.runExclusive(dropNote) };
}

export function noteRewrite(dataDir: string, bytes: number): Promise<void> {
  return writeFile(noteIn(dataDir), JSON.stringify({ at: Date.now(), bytes }));
}

function noteIn(dataDir: string): string {
  return join(dataDir, 'last-rewrite.json');
}

async function rewrite(pool: pg.Pool): Promise<void> {
  const names = `select oid::regclass::text as name ${OUR_TABLES}`;
  for (const { name } of (await pool.query<{ name: string }>(names)).rows)
    await pool.query(`vacuum full ${name}`);
  // The write-ahead log holds the text too. Each turn moves on by one file, and deletes the last.
  await pool.query('checkpoint');
  const { rows: logFiles } = await pool.query('select name from pg_ls_waldir()');
  for (let left = logFiles.length; left > 0; left--) {
    await pool.query('select pg_switch_wal()');
    await pool.query('checkpoint');
  }
}

async function sizeOfTables(pool: pg.Pool): Promise<number> {
  const size = `select sum(pg_total_relation_size(oid)) as bytes ${OUR_TABLES}`;
  return Number((await pool.query<{ bytes: string }>(size)).rows[0]?.bytes);
}
