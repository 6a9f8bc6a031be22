import { type Kysely, Migrator } from 'kysely';
import { up as initial } from './migrations/001-initial.ts';
import { up as groups } from './migrations/002-groups.ts';

export const SCHEMA = 'harnessmith';

/** A released migration never changes. Add another. */
const MIGRATIONS = { '001-initial': { up: initial }, '002-groups': { up: groups } };

export async function migrate(db: Kysely<unknown>): Promise<void> {
  const provider = { getMigrations: async () => MIGRATIONS };
  const migrator = new Migrator({ db, provider, migrationTableSchema: SCHEMA });
  const { error } = await migrator.migrateToLatest();
  if (error) throw error;
}
