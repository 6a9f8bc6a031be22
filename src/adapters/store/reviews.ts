import { uniqBy } from 'es-toolkit';
import { type SelectQueryBuilder, sql } from 'kysely';
import { DAY_MS } from '../../core/base/time.ts';
import type { ReviewedPull } from '../../core/record/reviews.ts';
import { Table } from './table.ts';
import type { Row, Tables } from './tables.ts';

/** The newest reviewed pull requests that an analysis holds in memory. */
const MOST_PULLS = 300;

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
