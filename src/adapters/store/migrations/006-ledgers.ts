import { randomBytes } from 'node:crypto';
import { uniq } from 'es-toolkit';
import { type Kysely, sql } from 'kysely';
import type { Identity } from '../../../core/ledger/weakness.ts';
import * as importer from '../../../core/ledger/importer.ts';
import type { Wishes } from '../../../core/proposals/proposal.ts';

type Old = Parameters<typeof importer.importedProposal>[0];
type Findings = Parameters<typeof importer.importedFailures>[0];
const BATCH = 200;

/** The ledger takes the place of surveys, causes and aliases. Decisions are known by ids and signs, and no longer by causes. */
export async function up(db: Kysely<unknown>): Promise<void> {
  await sql`
    create table harnessmith.ledgers (
      repository_id bigint primary key references harnessmith.repositories on delete cascade,
      ledger json not null,
      judged json
    );
    alter table harnessmith.repositories add column judged integer not null default 0;
    alter table harnessmith.repositories drop column replay_owed;
    alter table harnessmith.repositories rename column survey_due_at to model_retry_at;
    alter table harnessmith.sessions drop column is_outdated;
    alter table harnessmith.sessions rename column findings to failures;
    alter table harnessmith.sessions add column login text, add column format text;
    update harnessmith.sessions set format = session->>'format', login = (
      select name from harnessmith.tokens where 'user ' || user_id = uploader
      order by created_at desc limit 1);
    create index on harnessmith.sessions (repository_id, uploaded_at) include (uploader, login, format);
    alter table harnessmith.repositories add column summary json;
    alter table harnessmith.usage add column reserved_tokens integer not null default 0;
    delete from harnessmith.job_failures where job like 'survey-%';
    update harnessmith.repositories set model_retry_at = null, judged = reconciled, requested = requested + 1;
  `.execute(db);
  // The key was worthless once the App was registered, so nobody has guarded it. It now opens the checks.
  const key = randomBytes(24).toString('hex');
  await sql`update harnessmith.github_app set setup_key = ${key}`.execute(db);
  const all = sql<{ id: string; wishes: Wishes | null }>`select * from harnessmith.repositories`;
  for (const { id, wishes } of (await all.execute(db)).rows)
    await importRepository(db, id, wishes ?? { muted: [], wanted: [] });
  await sql`drop table harnessmith.surveys, harnessmith.aliases, harnessmith.causes`.execute(db);
}

async function importRepository(db: Kysely<unknown>, id: string, wishes: Wishes): Promise<void> {
  async function rowsIn<T>(table: string): Promise<T[]> {
    const own = sql<T>`select * from harnessmith.${sql.raw(table)} where repository_id = ${id}`;
    return (await own.execute(db)).rows;
  }
  const aliases = await rowsIn<{ cause_hash: string; weakness_id: string }>('aliases');
  const rewordings = await rowsIn<{ cause: string; same_as: string | null }>('causes');
  /** A decision held for every cause that its weakness had ever had. */
  const allCauses = (weakness: string, own: string[] = []): string[] => [
    ...own,
    ...rewordings.flatMap((it) => (own.includes(it.same_as ?? '') ? it.cause : [])),
    ...aliases.flatMap((it) => (it.weakness_id.startsWith(weakness) ? `#${it.cause_hash}` : [])),
  ];

  const muted = wishes.muted.map((it) =>
    importer.importedIdentity({ ...it, causes: allCauses(it.id, it.causes) }),
  );
  const decided: Identity[] = [...muted];
  await sql`update harnessmith.repositories set wishes = ${{ ...wishes, muted }}
    where id = ${id}`.execute(db);
  for (const { branch, content } of await rowsIn<{ branch: string; content: Old }>('proposals')) {
    const { exposure, weakness } = content;
    const causes = exposure ? allCauses(weakness.id, content.causes) : content.causes;
    const proposal = importer.importedProposal({ ...content, causes });
    decided.push(proposal.weakness);
    await sql`update harnessmith.proposals set content = ${proposal}
      where repository_id = ${id} and branch = ${branch}`.execute(db);
  }

  const [survey] = await rowsIn<{ content: importer.OldSurvey }>('surveys');
  const wanted = uniq(aliases.map((it) => it.weakness_id))
    .filter((it) => wishes.wanted.some((prefix) => it.startsWith(prefix)))
    .map((it) => importer.importedIdentity({ id: it, causes: allCauses(it) }));
  const idOf = (cause: string): string | undefined =>
    decided.find(({ causes }) => causes?.includes(importer.sealed(cause)))?.id ??
    aliases.find((it) => `#${it.cause_hash}` === importer.sealed(cause))?.weakness_id;
  const findings = await importSessions(db, id);
  const ledger = importer.importedLedger(survey?.content ?? { topics: [] }, findings, wanted, idOf);
  await sql`insert into harnessmith.ledgers values (${id}, ${ledger})`.execute(db);
}

/** Returns the model's findings, which only the ledger keeps. */
async function importSessions(db: Kysely<unknown>, id: string): Promise<Findings> {
  const ofModel: Findings = [];
  for (let last = '0'; ;) {
    const { rows } = await sql<{ row_id: string; failures: Findings }>`
      select row_id, failures from harnessmith.sessions
      where repository_id = ${id} and row_id > ${last} order by row_id limit ${BATCH}`.execute(db);
    if (rows.length === 0) return ofModel;
    for (const { row_id: rowId, failures } of rows) {
      ofModel.push(...failures.filter(({ foundBy }) => foundBy === 'model'));
      await sql`update harnessmith.sessions set failures = ${JSON.stringify(importer.importedFailures(failures))}
        where row_id = ${rowId}`.execute(db);
      last = rowId;
    }
  }
}
