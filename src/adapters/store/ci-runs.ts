import { sql } from 'kysely';
import { DAY_MS } from '../../core/base/time.ts';
import type { CiRun } from '../../core/ci/run.ts';
import { Table } from './table.ts';
import type { Row } from './tables.ts';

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
