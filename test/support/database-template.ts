import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openDirectory } from '../../src/adapters/embedded/directory.ts';

/** PGlite's first start takes seconds, so it is done once and each test file copies the result. */
export default async function createTemplate({ provide }) {
  const folder = await mkdtemp(join(tmpdir(), 'harnessmith-template-'));
  await (await openDirectory(folder)).close();
  provide('databaseTemplate', folder);
  return () => rm(folder, { recursive: true });
}
