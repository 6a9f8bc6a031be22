import type { Selectable } from 'kysely';
import { WINDOW } from '../../core/cluster/window.ts';
import type { Finding } from '../../core/critique/finding.ts';
import { type Session, sizeOf } from '../../core/evidence/session.ts';
import { oweReconcile } from './repositories.ts';
import type { RepositoryId, Store, Tables } from './tables.ts';

export type SessionRow = Selectable<Tables['sessions']>;
type Upload = { repositoryId: RepositoryId; uploader: string; session: Session };

const DAY_MS = 24 * 60 * 60 * 1000;

/** Returns the row's id, or nothing if a copy that is at least as long is stored already. */
export async function saveSession(store: Store, upload: Upload): Promise<string | undefined> {
  const { repositoryId, uploader, session } = upload;
  const uploadedAt = new Date();
  // A clock that runs ahead must not push everyone else's sessions out of the window.
  const endedAt = new Date(Math.min(Date.parse(session.endedAt ?? '') || Infinity, +uploadedAt));
  const copy = { uploadedAt, endedAt, session: JSON.stringify(session), size: sizeOf(session) };
  const row = await store
    .insertInto('sessions')
    .values({ repositoryId, id: session.id, rootId: session.rootId, uploader, ...copy })
    .onConflict((conflict) =>
      conflict
        .columns(['repositoryId', 'id'])
        .doUpdateSet(copy)
        .where('sessions.size', '<', copy.size),
    )
    .returning('rowId')
    .executeTakeFirst();
  return row?.rowId;
}

export function loadSession(store: Store, rowId: string): Promise<SessionRow | undefined> {
  return store.selectFrom('sessions').selectAll().where('rowId', '=', rowId).executeTakeFirst();
}

export async function saveFindings(
  store: Store,
  row: SessionRow,
  findings: Finding[],
): Promise<void> {
  await store.transaction().execute(async (transaction) => {
    await transaction
      .updateTable('sessions')
      .set({ findings: JSON.stringify(findings), critiquedSize: row.size })
      .where('rowId', '=', row.rowId)
      .execute();
    await oweReconcile(transaction, row.repositoryId);
  });
}

export function sessionsToCritique(
  store: Store,
  repositoryId?: RepositoryId,
): Promise<Pick<SessionRow, 'rowId' | 'uploadedAt'>[]> {
  const owed = store
    .selectFrom('sessions')
    .select(['rowId', 'uploadedAt'])
    .whereRef('critiquedSize', '<', 'size');
  return (repositoryId ? owed.where('repositoryId', '=', repositoryId) : owed).execute();
}

/** The sessions that `inWindow` would choose, without reading the older ones. */
export async function loadWindow(
  store: Store,
  repositoryId: RepositoryId,
): Promise<Pick<SessionRow, 'rootId' | 'findings'>[]> {
  const sessions = store.selectFrom('sessions').where('repositoryId', '=', repositoryId);
  const newest = await sessions
    .select((row) => row.fn.max('endedAt').as('endedAt'))
    .groupBy('rootId')
    .orderBy('endedAt', 'desc')
    .limit(WINDOW.sessions)
    .execute();
  const [first, last] = [newest[0], newest.at(-1)];
  if (!first || !last) return [];
  const start = new Date(Math.min(+first.endedAt - WINDOW.days * DAY_MS, +last.endedAt));
  return sessions
    .select(['rootId', 'findings'])
    .where('rootId', 'in', sessions.select('rootId').where('endedAt', '>=', start))
    .orderBy('rowId')
    .execute();
}
