import { uniqBy } from 'es-toolkit';
import { type RawBuilder, sql } from 'kysely';
import { DAY_MS } from '../../core/base/time.ts';
import { COVERED_DAYS, type LastUpload } from '../../core/report/dashboard.ts';
import type { Session } from '../../core/sessions/session.ts';
import type { Window } from '../../core/sessions/window.ts';
import type { Upload } from '../upload-reader.ts';
import { type Row, Table } from './tables.ts';

/** The uploader of a session that was read from a checkpoint. */
export const FROM_GIT = 'git';
export const WHOLE_SESSIONS = 200;

const FIELDS = ['id', 'rootId', 'failures', 'uploader', 'endedAt'] as const;

/** An upload also replaces a checkpoint's equal. A checkpoint never brings back what has expired. */
const IS_BETTER = sql`(sessions.size < excluded.size or (excluded.uploader <> ${FROM_GIT} and (
  sessions.session is null or (sessions.uploader = ${FROM_GIT} and sessions.size = excluded.size))))`;
const MAY_REPLACE = sql`(${FROM_GIT} in (sessions.uploader, excluded.uploader)
  or sessions.uploader = excluded.uploader or (
  starts_with(sessions.uploader, 'token ') and starts_with(excluded.uploader, 'token ')
  and not exists (select from harnessmith.tokens where 'token ' || tokens.id = sessions.uploader)))`;

type Saved = { status: 'stored' | 'unchanged' | 'taken'; rowId?: string };
type Filter = { session?: string; since?: Date; search?: string; branch?: string };
type Listed = Pick<Row<'sessions'>, (typeof FIELDS)[number]>;
/** `sessions` are the newest of the rows, whole, unless they have expired. */
export type Loaded = { rows: Listed[]; sessions: Session[] };

export class Sessions extends Table<'sessions'> {
  /**
   * A longer copy replaces a shorter or an expired one, unless someone else uploaded that. Once a
   * repository's token is revoked, its other tokens may continue the sessions that it uploaded.
   */
  async save(upload: Upload, uploader: string, login: string | null = null): Promise<Saved> {
    const { id, rootId, format, json, size } = upload;
    const uploadedAt = new Date();
    // A clock that runs ahead must not push everyone else's sessions out of the window.
    const endedAt = new Date(Math.min(Date.parse(upload.endedAt ?? '') || Infinity, +uploadedAt));
    const copy = { uploader, login, format, uploadedAt, endedAt, session: json, size };
    const replaces = sql`${IS_BETTER} and ${MAY_REPLACE}`;
    const upsert = this.upsert(['id'], { id, rootId, ...copy }, copy, replaces);
    const row = await upsert.returning('rowId').executeTakeFirst();
    if (row) return { status: 'stored', rowId: row.rowId };
    const stored = await this.select({ id }).select('size').executeTakeFirstOrThrow();
    return { status: stored.size < size ? 'taken' : 'unchanged' };
  }

  /** Those whose id starts as a typed one does, also if they have expired. */
  startingWith(typed: string): Promise<{ id: string; uploader: string }[]> {
    return this.select(startsLike(typed)).select(['id', 'uploader']).orderBy('id').execute();
  }

  /** Those of some sessions that are no longer stored. */
  async missing(ids: string[]): Promise<string[]> {
    const stored = await this.select(isOneOf(ids)).select('id').execute();
    const kept = new Set(stored.map(({ id }) => id));
    return ids.filter((id) => !kept.has(id));
  }

  /** Newest first, and far enough back from the very last to tell who is covered. */
  lastUploads(): Promise<LastUpload[]> {
    const at = sql<Date>`max(uploaded_at)`.as('at');
    const last = this.select().select(at);
    return this.select(sql`uploaded_at > ${last} - make_interval(days => ${COVERED_DAYS})`)
      .select(['uploader', 'login', 'format', at])
      .groupBy(['uploader', 'login', 'format'])
      .orderBy('at', 'desc')
      .orderBy('uploader')
      .execute();
  }

  /** When each session that has yet to be critiqued was uploaded. */
  async uncritiquedSince(): Promise<Date[]> {
    const waiting = this.select(sql`critiqued_size < size`).select('uploadedAt');
    return (await waiting.execute()).map(({ uploadedAt }) => uploadedAt);
  }

  /** The sessions that `inWindow` would choose, without reading the older ones. */
  async inWindow(window: Window, uploader?: string): Promise<Loaded> {
    // Sorting roots by their newest session would read every row. This reads the index from its end.
    const ends = this.select({ uploader }).select(['rootId', 'endedAt']).orderBy('endedAt', 'desc');
    let newest: { rootId: string; endedAt: Date }[] = [];
    for (let limit = window.sessions; newest.length < window.sessions; limit *= 8) {
      const rows = await ends.limit(limit).execute();
      newest = uniqBy(rows, ({ rootId }) => rootId).slice(0, window.sessions);
      if (rows.length < limit) break;
    }
    const [first, last] = [newest[0], newest.at(-1)];
    if (!first || !last) return { rows: [], sessions: [] };
    const since = new Date(Math.min(+first.endedAt - window.days * DAY_MS, +last.endedAt));
    return this.matching({ since }, uploader);
  }

  /** Those that fit every part of a filter, with their subagents, forks and resumes. */
  async matching({ session, since, search, branch }: Filter, uploader?: string): Promise<Loaded> {
    const text = JSON.stringify(search ?? '').slice(1, -1);
    const fitting = this.select(
      { uploader },
      session ? startsLike(session) : {},
      since ? sql`ended_at >= ${since}` : {},
      branch ? sql`session->>'branch' = ${branch}` : {},
      search ? sql`strpos(lower(session::text), lower(${text})) > 0` : {},
    );
    const roots = (await fitting.select('rootId').distinct().execute()).map((it) => it.rootId);
    const families = this.select({ uploader }, sql`root_id = any(${roots}::text[])`);
    const rows = await families.select(FIELDS).orderBy('rowId').execute();
    const newest = families.orderBy('endedAt', 'desc').limit(WHOLE_SESSIONS);
    const sessions = (await newest.select(['session', 'checkpoints']).execute()).flatMap((it) =>
      it.session ? { ...it.session, checkpoints: it.checkpoints ?? undefined } : [],
    );
    return { rows, sessions };
  }
}

export function isOneOf(ids: string[]): RawBuilder<boolean> {
  return sql`id = any(${ids}::text[])`;
}

function startsLike(typed: string): RawBuilder<boolean> {
  return sql`starts_with(id, ${typed.split('/')[0]})`;
}
