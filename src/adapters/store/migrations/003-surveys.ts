import { type Kysely, sql } from 'kysely';

/**
 * The model reads a repository at a time, and no longer each session as it arrives. Release 0.1
 * took every 400 of the API as final, though a spend limit is one, so those answers are freed.
 */
export async function up(db: Kysely<unknown>): Promise<void> {
  await sql`
    create table harnessmith.surveys (
      repository_id bigint primary key references harnessmith.repositories on delete cascade,
      content json not null
    );
    alter table harnessmith.repositories add column survey_due_at timestamptz;

    delete from harnessmith.model_answers where answer->>'fault' = 'rejected';
    update harnessmith.repositories set requested = requested + 1;
  `.execute(db);
}
