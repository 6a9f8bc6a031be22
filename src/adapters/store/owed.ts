import { type RawBuilder, type SelectQueryBuilder, sql } from 'kysely';
import type { RepositoryId, Store, Tables } from './tables.ts';

type Debt = { table: keyof Tables; isOwed: (now: Date) => RawBuilder<boolean> };

/** Each kind of job, the table whose rows it works on, and what marks a row that is still owed it. */
const DEBTS = {
  backfill: { table: 'repositories', isOwed: () => sql<boolean>`is_backfill_owed` },
  request: { table: 'requests', isOwed: () => sql<boolean>`not is_done` },
  ci: { table: 'ciRuns', isOwed: (now) => sql<boolean>`due_at <= ${now}` },
  reviews: {
    table: 'repositories',
    isOwed: (now) => sql<boolean>`coalesce(reviews_due_at <= ${now}, true)`,
  },
  checkpoints: {
    table: 'repositories',
    isOwed: (now) => sql<boolean>`coalesce(checkpoints_due_at <= ${now}, true)`,
  },
  critique: { table: 'sessions', isOwed: () => sql<boolean>`critiqued_size < size` },
  judge: {
    table: 'repositories',
    isOwed: (now) => sql<boolean>`(judged < requested or model_retry_at <= ${now})`,
  },
  reconcile: { table: 'repositories', isOwed: () => sql<boolean>`reconciled < judged` },
} satisfies Record<string, Debt>;

export type JobName = keyof typeof DEBTS;
export const JOB_NAMES = Object.keys(DEBTS) as JobName[];

/** Names a job's lock and its failures, and is what the operator sees: `reconcile-123`. */
export function jobKey(name: JobName, id: string): string {
  return `${name}-${id}`;
}

export function parseJobKey(key: string): { name: JobName; id: string } {
  const [name, id = ''] = key.split('-');
  return { name: name as JobName, id };
}

type Job = { id: string; repositoryId: RepositoryId };

/** Oldest first. */
export async function owedJobs(
  store: Store,
  name: JobName,
  repositoryId?: RepositoryId,
): Promise<Job[]> {
  const owed = jobsOf(store, name, DEBTS[name].isOwed(new Date())).orderBy('id');
  return (repositoryId ? owed.where('repositoryId', '=', repositoryId) : owed).execute();
}

/** Nothing if the job's row is gone. */
export function findJob(store: Store, name: JobName, id: string): Promise<Job | undefined> {
  return jobsOf(store, name, sql`true`)
    .where('id', '=', id)
    .executeTakeFirst();
}

function jobsOf(
  store: Store,
  name: JobName,
  condition: RawBuilder<boolean>,
): SelectQueryBuilder<{ jobs: Job }, 'jobs', Job> {
  const { table } = DEBTS[name];
  const rows =
    table === 'repositories'
      ? store.selectFrom(table).select(['id', 'id as repositoryId']).where(condition)
      : store.selectFrom(table).select(['rowId as id', 'repositoryId']).where(condition);
  return store.selectFrom(rows.as('jobs')).selectAll();
}
