import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { gunzipSync, gzipSync } from 'node:zlib';
import { PGlite, type PGliteOptions } from '@electric-sql/pglite';
import { CacheFolder } from '../local/state.ts';
import { buildId } from '../package-files.ts';

// Node's typings leave it out.
declare const WebAssembly: { compile: (code: Buffer) => Promise<object> };

// The files are in memory too, so Postgres's cache and log would only hold further copies.
const SMALL = ['shared_buffers=2MB', 'max_connections=5', 'wal_recycle=off'];

/** A Postgres in memory, as `prepare` leaves a new one. That takes seconds, so a copy is cached. */
export async function emptyInMemory(prepare: (pglite: PGlite) => Promise<void>): Promise<PGlite> {
  // For one short round, optimising PGlite's WebAssembly takes more time than it saves.
  // A flag that is set this late implies no others, so all are named.
  setFlagsFromString('--liftoff-only --no-wasm-tier-up --no-wasm-dynamic-tiering');
  const [cache, build] = [new CacheFolder<string>('postgres'), buildId()];
  const kept = cache.get('empty', build);
  if (kept)
    return PGlite.create({ loadDataDir: new Blob([gunzipSync(Buffer.from(kept, 'base64'))]) });

  const pglite = await PGlite.create({
    ...(await withSmallHeap()),
    initDbStartParams: ['--wal-segsize=1', '--no-sync', ...SMALL.map((it) => `--set=${it}`)],
  });
  // The templates are two thirds of the files.
  await pglite.exec('update pg_database set datistemplate = false');
  for (const name of ['template0', 'template1']) await pglite.exec(`drop database ${name}`);
  await prepare(pglite);
  // Otherwise each start would replay the log.
  await pglite.exec('checkpoint');
  const files = await (await pglite.dumpDataDir('none')).arrayBuffer();
  cache.put('empty', build, gzipSync(files, { level: 1 }).toString('base64'));
  return pglite;
}

/**
 * To make a database, PGlite fills its whole heap twice over. Its WebAssembly demands a heap of
 * 128 MB, though it grows one as needed, so the demand is lowered to 32 MB.
 */
async function withSmallHeap(): Promise<PGliteOptions> {
  const folder = dirname(createRequire(import.meta.url).resolve('@electric-sql/pglite'));
  const code = await readFile(join(folder, 'pglite.wasm'));
  // The import of the memory ends with its least size in pages of 64 kB: 2,048, and then 512.
  const start = code.indexOf('\x06memory\x02\x01\x80\x10', 0, 'latin1');
  code.write('\x06memory\x02\x01\x80\x04', start, 'latin1');
  return { pgliteWasmModule: await WebAssembly.compile(code), initialMemory: 32 * 1024 * 1024 };
}
