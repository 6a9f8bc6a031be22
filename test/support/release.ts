import { readFileSync } from 'node:fs';
import { sql } from 'kysely';

/**
 * Replaces the world's store with the one that release 0.1 wrote, and starts today's server on it.
 * In that store, #1 (`pnpm test`, not `npm test`) is merged, and #2 (`python3`) is declined.
 * `prepare` may return more SQL, which runs before any migration.
 */
export async function upgradeFromRelease(world, files, prepare = (_repo) => '') {
  world.github.repositories.length = 0;
  const repo = Object.assign(world.installOn(files), { id: 4242, name: 'shop' });
  for (const branch of ['harnessmith/74a89635-e8b8', 'harnessmith/e05d4e95-9ae1'])
    repo.addPull(branch, 'main', { state: 'closed' });
  const dump = readFileSync('test/fixtures/release-0.1.sql', 'utf8');
  await sql.raw(`drop schema harnessmith cascade; ${dump}; ${prepare(repo)}`).execute(world.store);
  await world.restart();
  return repo;
}
