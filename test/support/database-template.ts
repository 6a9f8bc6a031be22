import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openBackend } from '../../src/adapters/queue.ts';
import { openDatabase } from '../../src/adapters/store/database.ts';

/** PGlite's first start takes seconds, so it is done once and each test file copies the result. */
export default async function createTemplate({ provide }) {
  const folder = await mkdtemp(join(tmpdir(), 'harnessmith-template-'));
  const database = await openDatabase({ dataDir: folder }, console.error);
  await openBackend(database, console.error);
  await database.close();
  provide('databaseTemplate', folder);
  // `harnessmith run` keeps its own empty database in the user's cache. All its runs share this one.
  const cache = await mkdtemp(join(tmpdir(), 'harnessmith-cache-'));
  provide('postgresCache', cache);
  return async () => {
    for (const it of [folder, cache]) await rm(it, { recursive: true });
  };
}
