import { setFlagsFromString } from 'node:v8';
import { PGlite } from '@electric-sql/pglite';
import { CacheFolder } from '../local/cache-folder.ts';
import { buildId } from '../package-files.ts';

/** A new Postgres in memory. Making its files takes seconds, so a copy of them is cached. */
export async function emptyInMemory(): Promise<PGlite> {
  // For one short round, optimising PGlite's WebAssembly takes more time than it saves.
  setFlagsFromString('--liftoff-only');
  const [cache, build] = [new CacheFolder<string>('postgres'), buildId()];
  const kept = cache.get('empty', build);
  if (kept) {
    const loadDataDir = new Blob([Buffer.from(kept, 'base64')], { type: 'application/x-gzip' });
    return PGlite.create({ loadDataDir });
  }
  const pglite = await PGlite.create();
  const files = await pglite.dumpDataDir('gzip');
  cache.put('empty', build, Buffer.from(await files.arrayBuffer()).toString('base64'));
  return pglite;
}
