import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

const MIGRATIONS = 'src/adapters/store/migrations';
const SOURCES = [
  'package-lock.json',
  'src/adapters/queue.ts',
  'src/adapters/store/database.ts',
  ...readdirSync(MIGRATIONS).map((it) => join(MIGRATIONS, it)),
];

/** PGlite's first start takes seconds, so its result is kept until a source changes, and each test file copies it. */
export default async function provideTemplate({ provide }) {
  const hash = createHash('sha256').update(SOURCES.map((it) => readFileSync(it)).join());
  const folder = resolve('node_modules/.cache', `harnessmith-${hash.digest('hex').slice(0, 16)}`);
  if (!existsSync(folder)) await createTemplate(folder);
  provide('databaseTemplate', folder);
  // `harnessmith run` keeps its own empty database in the user's cache. All its runs share this one.
  const cache = await mkdtemp(join(tmpdir(), 'harnessmith-cache-'));
  provide('postgresCache', cache);
  return () => rm(cache, { recursive: true });
}

async function createTemplate(folder) {
  const { openBackend } = await import('../../src/adapters/queue.ts');
  const { openDatabase } = await import('../../src/adapters/store/database.ts');
  await mkdir('node_modules/.cache', { recursive: true });
  const draft = await mkdtemp(`${folder}-`);
  const database = await openDatabase({ dataDir: draft }, console.error);
  await openBackend(database, console.error);
  await database.close();
  // Another run may have finished first.
  await rename(draft, folder).catch(() => rm(draft, { recursive: true }));
}
