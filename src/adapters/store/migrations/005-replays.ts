import { type Kysely, sql } from 'kysely';

/** The reconcile job names the change that it would propose, and the survey job replays it. */
export async function up(db: Kysely<unknown>): Promise<void> {
  await sql`alter table harnessmith.repositories add column replay_owed text`.execute(db);
  // What each merged change has saved, as of the last reconcile.
  await sql`alter table harnessmith.repositories add column savings jsonb`.execute(db);
}
