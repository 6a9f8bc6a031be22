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
      last_position integer not null default 0,
      branch text,
      primary key (repository_id, number)
    );
    create table harnessmith.checkpoints (
      repository_id bigint not null references harnessmith.repositories on delete cascade,
      sha text not null,
      at timestamptz,
      unread json,
      copies jsonb,
      primary key (repository_id, sha)
    );
    create table harnessmith.forgotten_sessions (
      repository_id bigint not null references harnessmith.repositories on delete cascade,
      id text not null,
      primary key (repository_id, id)
    );
    alter table harnessmith.sessions add column checkpoints text[];
    alter table harnessmith.repositories
      add column checkpoints_due_at timestamptz,
      add column checkpoints_listed text,
      add column paired_quoting text,
      add column reviews_settings text,
      add column reviews_due_at timestamptz,
      add column reviews_listed_at timestamptz;
  `.execute(db);
}
