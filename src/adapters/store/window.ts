import { uniqBy } from 'es-toolkit';
import { sql } from 'kysely';
import { DAY_MS } from '../../core/base/time.ts';
import type { Session } from '../../core/sessions/session.ts';
import type { Window } from '../../core/sessions/window.ts';
import { type Rows, rowsOf } from './rows.ts';
import type { SessionRow } from './sessions.ts';
import type { RepositoryId, Store } from './tables.ts';

export const WHOLE_SESSIONS = 200;

const FIELDS = ['id', 'rootId', 'failures', 'uploader', 'endedAt'] as const;

export type Loaded = {
  rows: Pick<SessionRow, (typeof FIELDS)[number]>[];
  /** The newest of them, whole, unless they have expired. */
  sessions: Session[];
};

export type Filter = { session?: string; since?: Date; search?: string; branch?: string };

/** The sessions that `inWindow` would choose, without reading the older ones. */
export async function loadWindow(
  store: Store,
  repositoryId: RepositoryId,
  window: Window,
  uploader?: string,
): Promise<Loaded> {
  const sessions = sessionsOf(store, repositoryId, uploader);
  // Sorting roots by their newest session would read every row. This reads the index from its end.
  let newest: Pick<SessionRow, 'rootId' | 'endedAt'>[] = [];
  const latestFirst = sessions.select(['rootId', 'endedAt']).orderBy('endedAt', 'desc');
  for (let limit = window.sessions; newest.length < window.sessions; limit *= 8) {
    const rows = await latestFirst.limit(limit).execute();
    newest = uniqBy(rows, ({ rootId }) => rootId).slice(0, window.sessions);
    if (rows.length < limit) break;
  }
  const [first, last] = [newest[0], newest.at(-1)];
  if (!first || !last) return { rows: [], sessions: [] };
  const start = new Date(Math.min(+first.endedAt - window.days * DAY_MS, +last.endedAt));
  return loadFamilies(sessions, sessions.where('endedAt', '>=', start));
}

/** Those that fit every part of a filter, in or out of the window. */
export function loadMatching(
  store: Store,
  repositoryId: RepositoryId,
  { session, since, search, branch }: Filter,
  uploader?: string,
): Promise<Loaded> {
  const sessions = sessionsOf(store, repositoryId, uploader);
  let matching = sessions;
  if (session) matching = matching.where(sql<boolean>`starts_with(id, ${session.split('/')[0]})`);
  if (since) matching = matching.where('endedAt', '>=', since);
  if (branch) matching = matching.where(sql`session->>'branch'`, '=', branch);
  if (search)
    matching = matching.where(
      sql`strpos(lower(session::text), lower(${JSON.stringify(search).slice(1, -1)}))`,
      '>',
      0,
    );
  return loadFamilies(sessions, matching);
}

function sessionsOf(store: Store, repositoryId: RepositoryId, uploader?: string): Rows<'sessions'> {
  const all = rowsOf(store, 'sessions', repositoryId);
  return uploader ? all.where('uploader', '=', uploader) : all;
}

async function loadFamilies(all: Rows<'sessions'>, some: Rows<'sessions'>): Promise<Loaded> {
  const roots = (await some.select('rootId').distinct().execute()).map(({ rootId }) => rootId);
  const families = all.where(sql<boolean>`root_id = any(${roots}::text[])`);
  const rows = await families.select(FIELDS).orderBy('rowId').execute();
  const whole = await families
    .select(['session', 'checkpoints'])
    .orderBy('endedAt', 'desc')
    .limit(WHOLE_SESSIONS)
    .execute();
  const sessions = whole.flatMap(({ session, checkpoints }) =>
    session ? { ...session, checkpoints: checkpoints ?? undefined } : [],
  );
  return { rows, sessions };
}
