/** The statements of each released migration. These never change: add another migration. */
export const RELEASED = {
  '001-initial': `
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
    );`,

  // Failures get new causes. The sweep reads each stored session again. Until then, and for good where
  // a session has expired, its findings keep their old cause, in today's shape.
  '002-groups': `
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
    ), '[]');`,

  // The model reads a repository at a time, and no longer each session as it arrives. Release 0.1
  // took every 400 of the API as final, though a spend limit is one, so those answers are freed.
  '003-surveys': `
    create table harnessmith.surveys (
      repository_id bigint primary key references harnessmith.repositories on delete cascade,
      content json not null
    );
    alter table harnessmith.repositories add column survey_due_at timestamptz;

    delete from harnessmith.model_answers where answer->>'fault' = 'rejected';
    update harnessmith.repositories set requested = requested + 1;`,

  // Evidence that is read from GitHub. A repository with no due time is read by the next sweep.
  '004-reviews-and-checkpoints': `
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
      add column reviews_listed_at timestamptz;`,

  // The reconcile job names the change that it would propose, and the survey job replays it.
  // `savings` is what each merged change has saved, as of the last reconcile.
  '005-replays': `
    alter table harnessmith.repositories add column replay_owed text;
    alter table harnessmith.repositories add column savings jsonb;`,
};
