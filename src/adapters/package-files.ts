import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';

/** A file that comes with Harnessmith. This module is two folders deep, as source and bundled. */
export function packageFile(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}

/** The guard as `npm run build` bundles it from `src/guard`. */
export function guardSource(): Promise<string> {
  return readFile(packageFile('dist/guard.cjs'), 'utf8');
}

/** Names this build for a cache, since a build can change the code and keep the version number. */
export function buildId(): string {
  return readFileSync(packageFile('dist/build-id'), 'utf8');
}
