import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { lock } from 'proper-lockfile';

const MIGRATIONS = 'src/adapters/store/migrations';
const SOURCES = [
  'package-lock.json',
  'src/adapters/queue.ts',
  'src/adapters/store/database.ts',
  'src/adapters/store/schema.ts',
  ...readdirSync(MIGRATIONS).map((it) => join(MIGRATIONS, it)),
];
// It only saves workers from doing the same work, so losing it does no harm.
const LOCK = {
  realpath: false,
  stale: 30_000,
  retries: { forever: true, minTimeout: 200, factor: 1 },
  onCompromised() {},
};

/** The folder of an empty embedded store. Making one takes seconds, so it is kept until a source changes. */
export async function databaseTemplate() {
  const hash = createHash('sha256').update(SOURCES.map((it) => readFileSync(it)).join());
  const folder = resolve('node_modules/.cache', `harnessmith-${hash.digest('hex').slice(0, 16)}`);
  if (existsSync(folder)) return folder;
  await mkdir('node_modules/.cache', { recursive: true });
  const unlock = await lock(folder, LOCK);
  try {
    if (!existsSync(folder)) await createTemplate(folder);
  } finally {
    await unlock().catch(() => {});
  }
  return folder;
}

async function createTemplate(folder) {
  const { openBackend } = await import('../../src/adapters/queue.ts');
  const { openDatabase } = await import('../../src/adapters/store/database.ts');
  const draft = await mkdtemp(`${folder}-`);
  const database = await openDatabase({ dataDir: draft }, console.error);
  await openBackend(database, console.error);
  await database.close();
  // Another run may have finished first.
  await rename(draft, folder).catch(() => rm(draft, { recursive: true }));
}
