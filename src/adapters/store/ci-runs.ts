import { type Selectable, sql } from 'kysely';
import { DAY_MS } from '../../core/base/time.ts';
import type { CiRun } from '../../core/ci/run.ts';
import { oweJudgement } from './repositories.ts';
import { insertOnce, rowsOf } from './rows.ts';
import type { RepositoryId, Store, Tables } from './tables.ts';

export type CiRunRow = Selectable<Tables['ciRuns']>;

/** Returns the row's id, or undefined for a run that was delivered before. */
export async function saveCiRun(
  store: Store,
  repositoryId: RepositoryId,
  run: CiRun,
): Promise<string | undefined> {
  const { key, branch } = run;
  const row = { repositoryId, key, branch, at: new Date(run.at), dueAt: new Date() };
  const insert = insertOnce(store, 'ciRuns', { ...row, run: JSON.stringify(run) });
  return (await insert.returning('rowId').executeTakeFirst())?.rowId;
}

export function loadCiRun(store: Store, rowId: string): Promise<CiRunRow | undefined> {
  return store.selectFrom('ciRuns').selectAll().where('rowId', '=', rowId).executeTakeFirst();
}

/** Changes only the given fields, since the jobs of a run and of its fix can both write to it. */
export async function amendCiRun(
  store: Store,
  row: CiRunRow,
  fields: Partial<CiRun>,
  isDone = false,
): Promise<void> {
  await store.transaction().execute(async (transaction) => {
    await transaction
      .updateTable('ciRuns')
      .set({ run: sql`run || ${JSON.stringify(fields)}::jsonb`, dueAt: isDone ? null : undefined })
      .where('rowId', '=', row.rowId)
      .execute();
    await oweJudgement(transaction, row.repositoryId);
  });
}

export async function postponeCiRun(store: Store, rowId: string, dueAt: Date): Promise<void> {
  await store.updateTable('ciRuns').set({ dueAt }).where('rowId', '=', rowId).execute();
}

/** The runs within `days` of the newest run, on one branch or on all. */
export async function loadCiRuns(
  store: Store,
  repositoryId: RepositoryId,
  days: number,
  branch?: string,
): Promise<CiRunRow[]> {
  const runs = rowsOf(store, 'ciRuns', repositoryId);
  const newest = await runs.select('at').orderBy('at', 'desc').limit(1).executeTakeFirst();
  const window = runs
    .selectAll()
    .where('at', '>=', new Date(Number(newest?.at ?? 0) - days * DAY_MS));
  return (branch === undefined ? window : window.where('branch', '=', branch)).execute();
}

/** Deletes the runs that have been postponed, and returns how many those were. */
export async function dropPostponedCiRuns(store: Store): Promise<number> {
  const postponed = store.deleteFrom('ciRuns').where('dueAt', '>', new Date());
  return (await postponed.returning('rowId').execute()).length;
}
