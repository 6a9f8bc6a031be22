import { setFlagsFromString } from 'node:v8';
import { PGlite } from '@electric-sql/pglite';
import { CacheFolder } from '../local/cache-folder.ts';
import { buildId } from '../package-files.ts';

/** A Postgres in memory, as `prepare` leaves a new one. That takes seconds, so a copy is cached. */
export async function emptyInMemory(prepare: (pglite: PGlite) => Promise<void>): Promise<PGlite> {
  // For one short round, optimising PGlite's WebAssembly takes more time than it saves.
  // A flag that is set this late implies no others, so all are named.
  setFlagsFromString('--liftoff-only --no-wasm-tier-up --no-wasm-dynamic-tiering');
  const [cache, build] = [new CacheFolder<string>('postgres'), buildId()];
  const kept = cache.get('empty', build);
  if (kept) {
    const loadDataDir = new Blob([Buffer.from(kept, 'base64')], { type: 'application/x-gzip' });
    return PGlite.create({ loadDataDir });
  }
  const pglite = await PGlite.create();
  await prepare(pglite);
  // Otherwise each start would replay the log.
  await pglite.exec('checkpoint');
  const files = await pglite.dumpDataDir('gzip');
  cache.put('empty', build, Buffer.from(await files.arrayBuffer()).toString('base64'));
  return pglite;
}
