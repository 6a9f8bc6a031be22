import { type Kysely, sql } from 'kysely';

export async function up(db: Kysely<unknown>): Promise<void> {
  await sql`
    create table harnessmith.github_app (
      singleton boolean primary key default true check (singleton),
      setup_key text not null,
      public_url text,
      credentials jsonb,
      deliveries_checked_at timestamptz
    );

    create table harnessmith.repositories (
      id bigint primary key,
      installation_id bigint not null,
      owner text not null,
      name text not null,
      requested integer not null default 0,
      reconciled integer not null default 0,
      reconciled_at timestamptz,
      owed_since timestamptz,
      removed_at timestamptz,
      is_backfill_owed boolean not null default false,
      dashboard integer,
      wishes jsonb,
      status text,
      trends jsonb
    );

    create table harnessmith.sessions (
      row_id bigint generated always as identity primary key,
      repository_id bigint not null references harnessmith.repositories on delete cascade,
      id text not null,
      root_id text not null,
      uploader text not null,
      uploaded_at timestamptz not null,
      ended_at timestamptz not null,
      session jsonb,
      size integer not null,
      critiqued_size integer not null default 0,
      findings jsonb not null default '[]',
      dropped_quotes integer not null default 0,
      model_through integer not null default 0,
      model_fault text,
      retry_at timestamptz,
      unique (repository_id, id)
    );
    create index on harnessmith.sessions (repository_id, ended_at);
    create index on harnessmith.sessions (repository_id, root_id);
    create index on harnessmith.sessions (repository_id) where critiqued_size < size;
    create index on harnessmith.sessions (retry_at) where retry_at is not null;
    create index on harnessmith.sessions (uploaded_at) where session is not null;

    create table harnessmith.ci_runs (
      row_id bigint generated always as identity primary key,
      repository_id bigint not null references harnessmith.repositories on delete cascade,
      key text not null,
      branch text not null,
      at timestamptz not null,
      run jsonb not null,
      due_at timestamptz,
      created_at timestamptz not null default now(),
      unique (repository_id, key)
    );
    create index on harnessmith.ci_runs (repository_id, at);
    create index on harnessmith.ci_runs (repository_id) where due_at is not null;

    create table harnessmith.requests (
      row_id bigint generated always as identity primary key,
      repository_id bigint not null references harnessmith.repositories on delete cascade,
      key text not null,
      request jsonb not null,
      created_at timestamptz not null default now(),
      attempts integer not null default 0,
      is_accepted boolean not null default false,
      reply text,
      is_done boolean not null default false,
      unique (repository_id, key)
    );
    create index on harnessmith.requests (repository_id) where not is_done;

    create table harnessmith.retrospectives (
      repository_id bigint not null references harnessmith.repositories on delete cascade,
      key text not null,
      at timestamptz not null,
      content jsonb not null,
      primary key (repository_id, key)
    );

    create table harnessmith.tokens (
      id text primary key,
      hash text not null unique,
      repository_id bigint references harnessmith.repositories on delete cascade,
      user_id bigint,
      can_read boolean not null default false,
      name text not null,
      created_at timestamptz not null default now(),
      check ((repository_id is null) <> (user_id is null))
    );

    create table harnessmith.causes (
      row_id bigint generated always as identity primary key,
      repository_id bigint not null references harnessmith.repositories on delete cascade,
      cause text not null,
      description text not null,
      same_as text,
      unique (repository_id, cause)
    );

    create table harnessmith.model_answers (
      repository_id bigint not null references harnessmith.repositories on delete cascade,
      question text not null,
      job text not null,
      answer jsonb not null,
      created_at timestamptz not null default now(),
      primary key (repository_id, question)
    );

    create table harnessmith.job_failures (
      job text primary key,
      repository_id bigint not null references harnessmith.repositories on delete cascade,
      rounds integer not null,
      error text not null,
      at timestamptz not null
    );

    create table harnessmith.usage (
      repository_id bigint not null references harnessmith.repositories on delete cascade,
      day date not null,
      input_tokens integer not null,
      output_tokens integer not null,
      primary key (repository_id, day)
    );

    create table harnessmith.proposals (
      repository_id bigint not null references harnessmith.repositories on delete cascade,
      branch text not null,
      state text not null,
      number integer,
      content jsonb not null,
      created_at timestamptz not null default now(),
      primary key (repository_id, branch)
    );
  `.execute(db);
}
