import { type Kysely, sql } from 'kysely';

/** Evidence that is read from GitHub. A repository with no due time is read by the next sweep. */
export async function up(db: Kysely<unknown>): Promise<void> {
  await sql`
    create table harnessmith.reviews (
      repository_id bigint not null references harnessmith.repositories on delete cascade,
      number integer not null,
      updated_at timestamptz not null,
      read_at timestamptz,
      is_forgotten boolean not null default false,
      content json,
      primary key (repository_id, number)
    );
    alter table harnessmith.repositories
      add column reviews_due_at timestamptz,
      add column reviews_listed_at timestamptz;
  `.execute(db);
}
