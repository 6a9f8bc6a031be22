import { mapValues } from 'es-toolkit';
import { CompiledQuery, Kysely, type Migration, Migrator, PostgresDialect } from 'kysely';
import type pg from 'pg';
import { up as ledgers } from './migrations/006-ledgers.ts';
import { RELEASED } from './migrations/released.ts';

export const MIGRATIONS = { ...mapValues(RELEASED, migrationOf), '006-ledgers': { up: ledgers } };
export const SCHEMA = 'harnessmith';

function migrationOf(statements: string): Migration {
  return { up: (db) => db.executeQuery(CompiledQuery.raw(statements)).then(() => {}) };
}

/** Runs the migrations up to the one named, or all. */
export async function migrate(pool: pg.Pool, last?: string): Promise<void> {
  const db = new Kysely({ dialect: new PostgresDialect({ pool }) });
  const provider = { getMigrations: async () => MIGRATIONS };
  const migrator = new Migrator({ db, provider, migrationTableSchema: SCHEMA });
  const { error } = await (last ? migrator.migrateTo(last) : migrator.migrateToLatest());
  if (error) throw error;
}

/** Undefined in a database that Harnessmith has never used. */
export async function lastMigration(pool: pg.Pool): Promise<string | undefined> {
  const table = `${SCHEMA}.kysely_migration`;
  const found = await pool.query('select 1 where to_regclass($1) is not null', [table]);
  if (found.rows.length === 0) return undefined;
  const { rows } = await pool.query<{ name: string }>(`select name from ${table} order by 1 desc`);
  return rows[0]?.name;
}

/** Whether it knows an App, a repository or a login. All other data belongs to one of those. */
export async function holdsData(pool: pg.Pool): Promise<boolean> {
  if (!(await lastMigration(pool))) return false;
  const { rows } = await pool.query(`
    select 1 from ${SCHEMA}.github_app where credentials is not null
    union all select 1 from ${SCHEMA}.repositories
    union all select 1 from ${SCHEMA}.tokens limit 1`);
  return rows.length > 0;
}
