import { readFile } from 'node:fs/promises';

/** The guard as `npm run build` bundles it from `src/guard`. */
export function guardSource(): Promise<string> {
  return readFile(new URL('../../dist/guard.cjs', import.meta.url), 'utf8');
}
