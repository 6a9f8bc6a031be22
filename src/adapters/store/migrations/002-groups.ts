import { type Kysely, sql } from 'kysely';

/**
 * Failures get new causes. The sweep reads each stored session again. Until then, and for good where
 * a session has expired, its findings keep their old cause, in today's shape.
 */
export async function up(db: Kysely<unknown>): Promise<void> {
  await sql`
    create table harnessmith.aliases (
      row_id bigint generated always as identity primary key,
      repository_id bigint not null references harnessmith.repositories on delete cascade,
      cause_hash text not null,
      weakness_id text not null,
      unique (repository_id, cause_hash)
    );

    alter table harnessmith.sessions add column is_outdated boolean not null default false;
    create index on harnessmith.sessions (repository_id) where is_outdated;

    update harnessmith.sessions set is_outdated = session is not null, findings = coalesce((
      select jsonb_agg(finding || case finding->>'foundBy'
        when 'model' then jsonb_build_object('kind', finding->'detail')
        else jsonb_build_object(
          'foundBy', 'failure', 'symptom', 'error', 'differences', '[]'::jsonb,
          'formerCauses', jsonb_build_array(finding->'cause')
        ) end order by place)
      from jsonb_array_elements(findings) with ordinality as old(finding, place)
    ), '[]');
  `.execute(db);
}
