import { chunk, uniqBy } from 'es-toolkit';
import { type SelectQueryBuilder, sql } from 'kysely';
import { DAY_MS } from '../../core/base/time.ts';
import type { CiRun } from '../../core/ci/run.ts';
import type { Order } from '../../core/plan/orders.ts';
import { isOrder } from '../../core/proposals/comment-command.ts';
import type { ReviewedPull } from '../../core/record/reviews.ts';
import type { Checkpoint } from '../../core/sessions/checkpoints.ts';
import type { Copy } from '../../core/sessions/read-checkpoint.ts';
import { isOneOf } from './sessions.ts';
import { type Row, Table, type Tables, type UserRequest } from './tables.ts';

// What comes from GitHub: CI runs, reviews, checkpoints and people's requests.

/** The newest reviewed pull requests that an analysis holds in memory. */
const MOST_PULLS = 300;
const BATCH = 500;

export type Unread = NonNullable<Row<'checkpoints'>['unread']>;

export class CiRuns extends Table<'ciRuns'> {
  /** Returns the row's id, or undefined for a run that was delivered before. */
  async add(run: CiRun): Promise<string | undefined> {
    const row = { key: run.key, branch: run.branch, at: new Date(run.at), dueAt: new Date(), run };
    return (await this.insertOnce(row).returning('rowId').executeTakeFirst())?.rowId;
  }

  /** Changes only the given fields, since the jobs of a run and of its fix can both write to it. */
  async amend(rowId: string, fields: Partial<CiRun>, { isDone = false } = {}): Promise<void> {
    const run = sql<CiRun>`run || ${fields}::jsonb`;
    await this.update({ run, dueAt: isDone ? null : undefined }, { rowId });
  }

  /** The runs within `days` of the newest run, on one branch or on all. */
  async recent(days: number, branch?: string): Promise<Row<'ciRuns'>[]> {
    const [newest] = await this.select().select('at').orderBy('at', 'desc').limit(1).execute();
    const start = new Date(Number(newest?.at ?? 0) - days * DAY_MS);
    return this.select({ branch }).selectAll().where('at', '>=', start).execute();
  }

  async postpone(rowId: string, dueAt: Date): Promise<void> {
    await this.update({ dueAt }, { rowId });
  }

  /** Returns how many those were. */
  dropPostponed(): Promise<number> {
    return this.delete(sql`due_at > ${new Date()}`);
  }
}

export class Reviews extends Table<'reviews'> {
  /** Notes that some pull requests are to be read, unless they were read since they changed. */
  async noteChanged(pulls: { number: number; updatedAt: Date }[]): Promise<void> {
    const newestFirst = pulls.toSorted((a, b) => +b.updatedAt - +a.updatedAt);
    const rows = uniqBy(newestFirst, (it) => it.number);
    const changes = { updatedAt: sql<Date>`excluded.updated_at`, readAt: null };
    const isNews = sql`reviews.updated_at < excluded.updated_at and not reviews.is_forgotten`;
    if (rows.length > 0) await this.upsert(['number'], rows, changes, isNews).execute();
  }

  /** No listing shows that a comment was deleted, so the comments in use are read again each day. */
  async noteStale(): Promise<void> {
    await this.update(
      { readAt: null },
      sql`number in ${this.#inUse().select('number')}`,
      sql`read_at < ${new Date(Date.now() - DAY_MS)} and json_array_length(content->'comments') > 0`,
    );
  }

  /** Newest first. */
  unread(limit: number): Promise<Row<'reviews'>[]> {
    const unread = this.select({ readAt: null }).selectAll();
    return unread.orderBy('updatedAt', 'desc').limit(limit).execute();
  }

  /** A pull request that has changed meanwhile stays unread. */
  async save(row: Row<'reviews'>, pull?: ReviewedPull, branch?: string): Promise<void> {
    const positions = pull?.comments.map(({ position }) => position) ?? [];
    const changes = {
      content: pull ?? null,
      lastPosition: Math.max(row.lastPosition, ...positions),
      branch: branch ?? null,
      readAt: sql<Date>`case when updated_at = ${row.updatedAt} then now() end`,
    };
    await this.update(changes, { number: row.number, isForgotten: false });
  }

  /** Those within `days` of the newest, oldest first. */
  async recent(days: number): Promise<ReviewedPull[]> {
    const rows = await this.#inUse().select(['content', 'updatedAt']).execute();
    const start = Number(rows[0]?.updatedAt) - days * DAY_MS;
    return rows
      .flatMap(({ content, updatedAt }) => (content && +updatedAt >= start ? content : []))
      .sort((a, b) => a.number - b.number);
  }

  #inUse(): SelectQueryBuilder<Tables, 'reviews', object> {
    const reviewed = this.select().where('content', 'is not', null);
    return reviewed.orderBy('updatedAt', 'desc').limit(MOST_PULLS);
  }
}

export class Checkpoints extends Table<'checkpoints'> {
  async known(): Promise<Set<string>> {
    return new Set((await this.select().select('sha').execute()).map(({ sha }) => sha));
  }

  /** Notes the checkpoints that are to be read, and those that never will be. */
  async note(checkpoints: Unread[], wanted: Set<Unread>): Promise<void> {
    const rows = checkpoints.map((it) => ({
      sha: it.sha,
      at: new Date(Math.min(it.at || 0, Date.now())),
      unread: wanted.has(it) ? it : null,
    }));
    for (const batch of chunk(rows, BATCH)) await this.insertOnce(...batch).execute();
  }

  /** Newest first. */
  async unread(limit: number): Promise<Unread[]> {
    const all = this.select().select('unread').where('unread', 'is not', null);
    const rows = await all.orderBy('at', 'desc').limit(limit).execute();
    return rows.flatMap(({ unread }) => unread ?? []);
  }

  async dropUnread(): Promise<void> {
    await this.delete(sql`unread is not null`);
  }

  async largestCopies(): Promise<Map<string, Copy>> {
    const { store, id } = this.owner;
    const { rows } = await sql<{ copy: Copy }>`
      select distinct on (copy->>'key') copy
      from harnessmith.checkpoints, jsonb_array_elements(copies) as copy
      where repository_id = ${id} order by copy->>'key', copy->'bytes' desc`.execute(store);
    return new Map(rows.map(({ copy }) => [copy.key, copy]));
  }

  /** Marks a checkpoint as read, and notes its id on its sessions, where a commit's trailer finds them. */
  async save({ id, sha }: Checkpoint, copies: Copy[]): Promise<void> {
    await new Table(this.owner, 'sessions').update(
      { checkpoints: sql`array_append(array_remove(checkpoints, ${id}), ${id})` },
      isOneOf(copies.map((it) => it.id)),
    );
    await this.upsert(['sha'], { sha, unread: null, copies: JSON.stringify(copies) }).execute();
  }
}

export class Requests extends Table<'requests'> {
  /** Returns the row's id, or undefined for a request that was delivered before. */
  async add(request: UserRequest): Promise<string | undefined> {
    const key = request.type === 'check' ? `check ${request.head}` : `comment ${request.commentId}`;
    return (await this.insertOnce({ key, request }).returning('rowId').executeTakeFirst())?.rowId;
  }

  /** The accepted commands that the reconcile job has yet to carry out, oldest first. */
  async waitingOrders(): Promise<(Order & { rowId: string })[]> {
    const waiting = this.select({ isDone: false, isAccepted: true, reply: null }).selectAll();
    return (await waiting.orderBy('rowId').execute()).flatMap(({ rowId, key, request }) =>
      request.type === 'command' && isOrder(request.command)
        ? { rowId, key, number: request.number, command: request.command }
        : [],
    );
  }

  /** Drops the paste, which is stored as a session by now, and the reply, which is on GitHub. */
  async finish(rowId: string): Promise<void> {
    const request = sql<UserRequest>`request #- '{command,paste}'`;
    await this.update({ isDone: true, reply: null, request }, { rowId });
  }
}
