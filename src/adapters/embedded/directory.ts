import { existsSync } from 'node:fs';
import { mkdir, readdir, rename, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { PGlite } from '@electric-sql/pglite';
import { lock } from 'proper-lockfile';
import { InputError } from '../../core/base/input-error.ts';
import { startDurably, syncPath } from './disk.ts';
import { noteRewrite } from './space.ts';

// The lock of a killed process goes stale after this long, and a new start waits for that.
const STALE_SECONDS = 10;

// Postgres needs these even when they are empty, and many ways of copying files leave them out.
const EMPTY_FOLDERS = `pg_commit_ts pg_dynshmem pg_logical/mappings pg_logical/snapshots pg_notify
  pg_replslot pg_serial pg_snapshots pg_stat pg_stat_tmp pg_tblspc pg_twophase
  pg_wal/archive_status pg_wal/summaries`.split(/\s+/);

type EmbeddedDatabase = { pglite: PGlite; close: () => Promise<void> };

export function hasDatabase(dataDir: string): boolean {
  return existsSync(join(dataDir, 'postgres'));
}

/** Opens the Postgres that lives in `dataDir`, creating it the first time. */
export async function openDirectory(dataDir: string): Promise<EmbeddedDatabase> {
  await makeFolder(resolve(dataDir)).catch((error: Error) => {
    throw new InputError(`Cannot make the data folder (${error.message}). Check DATA_DIR.`);
  });
  const unlock = await lockDirectory(dataDir);
  try {
    const path = join(dataDir, 'postgres');
    if (!hasDatabase(dataDir)) await initialise(path).then(() => noteRewrite(dataDir, 0));
    const pglite = await start(path).catch((error: { message?: string }) => {
      throw new InputError(
        `Cannot open the embedded store in ${path} (${error.message ?? 'its files are damaged'}). ` +
          'Check that it is complete and writable, or run `harnessmith restore` with a new DATA_DIR.',
      );
    });
    return { pglite, close: () => pglite.close().finally(unlock) };
  } catch (error) {
    await unlock();
    throw error;
  }
}

/** A new folder survives a power cut only once the folder above it is synced. */
async function makeFolder(path: string): Promise<void> {
  const first = await mkdir(path, { recursive: true, mode: 0o700 });
  for (let it = path; first && it.startsWith(first); it = dirname(it)) syncPath(dirname(it));
}

async function start(path: string): Promise<PGlite> {
  // Without this file, PGlite would make a new database on top of the old one.
  if (!existsSync(join(path, 'PG_VERSION'))) throw new Error('PG_VERSION is missing');
  for (const folder of EMPTY_FOLDERS) await mkdir(join(path, folder), { recursive: true });
  return startDurably(path);
}

/** PGlite lets two processes open one directory, and they then lose each other's rows. */
async function lockDirectory(dataDir: string): Promise<() => Promise<void>> {
  return lock(dataDir, {
    lockfilePath: join(dataDir, 'lock'),
    stale: STALE_SECONDS * 1000,
    update: 1000,
    // Going on beside the process that took the lock would damage the database.
    onCompromised() {
      console.error(`error: Another process took the lock on ${dataDir}.`);
      process.exit(1);
    },
    retries: { retries: STALE_SECONDS + 2, factor: 1, minTimeout: 1000 },
  }).catch((error: NodeJS.ErrnoException) => {
    const taken = `Another Harnessmith is using ${dataDir}. Stop it, or set DATABASE_URL to run several.`;
    throw error.code === 'ELOCKED' ? new InputError(taken) : error;
  });
}

/** Builds the database in a draft folder, because a half-built one would never open again. */
async function initialise(path: string): Promise<void> {
  const draft = `${path}.new`;
  await rm(draft, { recursive: true, force: true });
  await (await PGlite.create(draft)).close();
  for (const name of ['.', ...(await readdir(draft, { recursive: true }))])
    syncPath(join(draft, name));
  await rename(draft, path);
  syncPath(dirname(path));
}
