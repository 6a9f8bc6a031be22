import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** `harnessmith run` keeps an empty database in the user's cache. All its runs share this one. */
export default async function provideCache({ provide }) {
  const cache = await mkdtemp(join(tmpdir(), 'harnessmith-cache-'));
  provide('postgresCache', cache);
  return () => rm(cache, { recursive: true });
}
