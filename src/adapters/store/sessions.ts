import { type Selectable, sql } from 'kysely';
import type { CallOccurrence } from '../../core/record/occurrence.ts';
import { COVERED_DAYS, type LastUpload } from '../../core/report/coverage.ts';
import type { Upload } from '../upload-reader.ts';
import { oweJudgement } from './repositories.ts';
import { rowsOf } from './rows.ts';
import type { RepositoryId, Store, Tables } from './tables.ts';

export type SessionRow = Selectable<Tables['sessions']>;

type Arrival = { repositoryId: RepositoryId; uploader: string; login?: string; session: Upload };
type Saved = { status: 'stored'; rowId: string } | { status: 'unchanged' | 'taken' };

/** The uploader of a session that was read from a checkpoint. */
export const FROM_GIT = 'git';

/** An upload also replaces a checkpoint's equal. A checkpoint never brings back what has expired. */
const IS_BETTER = sql<boolean>`(sessions.size < excluded.size or (excluded.uploader <> ${FROM_GIT} and (
  sessions.session is null or (sessions.uploader = ${FROM_GIT} and sessions.size = excluded.size))))`;
const MAY_REPLACE = sql<boolean>`(${FROM_GIT} in (sessions.uploader, excluded.uploader)
  or sessions.uploader = excluded.uploader or (
  starts_with(sessions.uploader, 'token ') and starts_with(excluded.uploader, 'token ')
  and not exists (select from harnessmith.tokens where 'token ' || tokens.id = sessions.uploader)))`;

/**
 * A longer copy replaces a shorter or an expired one, unless someone else uploaded that. Once a
 * repository's token is revoked, its other tokens may continue the sessions that it uploaded.
 */
export async function saveSession(
  store: Store,
  { repositoryId, uploader, login, session }: Arrival,
): Promise<Saved> {
  const uploadedAt = new Date();
  // A clock that runs ahead must not push everyone else's sessions out of the window.
  const endedAt = new Date(Math.min(Date.parse(session.endedAt ?? '') || Infinity, +uploadedAt));
  const { format, json, size } = session;
  const copy = { uploader, login: login ?? null, format, uploadedAt, endedAt, session: json, size };
  const row = await store
    .insertInto('sessions')
    .values({ repositoryId, id: session.id, rootId: session.rootId, ...copy })
    .onConflict((conflict) =>
      conflict
        .columns(['repositoryId', 'id'])
        .doUpdateSet(copy)
        .where(IS_BETTER)
        .where(MAY_REPLACE),
    )
    .returning('rowId')
    .executeTakeFirst();
  if (row) return { status: 'stored', rowId: row.rowId };
  const stored = await rowsOf(store, 'sessions', repositoryId)
    .select('size')
    .where('id', '=', session.id)
    .executeTakeFirstOrThrow();
  return { status: stored.size < copy.size ? 'taken' : 'unchanged' };
}

/** Undoes `forget`, so that the session can be stored and go on growing. */
export async function unforget(
  store: Store,
  repositoryId: RepositoryId,
  id: string,
): Promise<void> {
  const own = store.deleteFrom('forgottenSessions').where('repositoryId', '=', repositoryId);
  await own.where('id', '=', id).execute();
}

export function loadSession(store: Store, rowId: string): Promise<SessionRow | undefined> {
  return store.selectFrom('sessions').selectAll().where('rowId', '=', rowId).executeTakeFirst();
}

/** Those whose id starts as a typed one does, also if they have expired. */
export function sessionsStartingWith(
  store: Store,
  repositoryId: RepositoryId,
  typed: string,
): Promise<Pick<SessionRow, 'id' | 'uploader'>[]> {
  return rowsOf(store, 'sessions', repositoryId)
    .select(['id', 'uploader'])
    .where(sql<boolean>`starts_with(id, ${typed.split('/')[0]})`)
    .orderBy('id')
    .execute();
}

export async function saveFailures(
  store: Store,
  row: SessionRow,
  failures: CallOccurrence[],
): Promise<void> {
  await store.transaction().execute(async (transaction) => {
    await transaction
      .updateTable('sessions')
      .set({ failures: JSON.stringify(failures), critiquedSize: row.size })
      .where('rowId', '=', row.rowId)
      .execute();
    await oweJudgement(transaction, row.repositoryId);
  });
}

/** Those of some sessions that are no longer stored. */
export async function missingSessions(
  store: Store,
  repositoryId: RepositoryId,
  ids: string[],
): Promise<string[]> {
  const rows = await rowsOf(store, 'sessions', repositoryId)
    .select('id')
    .where(sql<boolean>`id = any(${ids}::text[])`)
    .execute();
  const stored = new Set(rows.map(({ id }) => id));
  return ids.filter((id) => !stored.has(id));
}

/** Newest first, and far enough back from the very last to tell who is covered. */
export function lastUploads(store: Store, repositoryId: RepositoryId): Promise<LastUpload[]> {
  const sessions = rowsOf(store, 'sessions', repositoryId);
  const last = sessions.select((it) => it.fn.max('uploadedAt').as('at'));
  return sessions
    .select((it) => ['uploader', 'login', 'format', it.fn.max('uploadedAt').as('at')])
    .where('uploadedAt', '>', sql<Date>`${last} - make_interval(days => ${COVERED_DAYS})`)
    .groupBy(['uploader', 'login', 'format'])
    .orderBy('at', 'desc')
    .orderBy('uploader')
    .execute();
}

/** When each session that has yet to be critiqued was uploaded. */
export async function uncritiquedSince(store: Store, repositoryId: RepositoryId): Promise<Date[]> {
  const rows = await rowsOf(store, 'sessions', repositoryId)
    .select('uploadedAt')
    .whereRef('critiquedSize', '<', 'size')
    .execute();
  return rows.map(({ uploadedAt }) => uploadedAt);
}
