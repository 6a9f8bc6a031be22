import { type SelectQueryBuilder, sql } from 'kysely';
import { clip } from '../../core/base/text.ts';
import { redact } from '../../core/sessions/redact.ts';
import { type RepositoryId, type Row, type Store, wholeTable } from './tables.ts';

// Each round is six attempts, and the sweep starts the next.
const ROUNDS_TO_PARK = 5;

/** Each kind of job, the table whose rows it works on, and what marks a row that is still owed it. */
const DEBTS = {
  backfill: ['repositories', () => sql`is_backfill_owed`],
  request: ['requests', () => sql`not is_done`],
  ci: ['ciRuns', (now: Date) => sql`due_at <= ${now}`],
  reviews: ['repositories', (now: Date) => sql`coalesce(reviews_due_at <= ${now}, true)`],
  checkpoints: ['repositories', (now: Date) => sql`coalesce(checkpoints_due_at <= ${now}, true)`],
  critique: ['sessions', () => sql`critiqued_size < size`],
  judge: ['repositories', (now: Date) => sql`(judged < requested or model_retry_at <= ${now})`],
  reconcile: ['repositories', () => sql`reconciled < judged`],
} as const;

export type JobName = keyof typeof DEBTS;
export const JOB_NAMES = Object.keys(DEBTS) as JobName[];

type Job = { id: string; repositoryId: RepositoryId };
type Jobs = SelectQueryBuilder<{ jobs: Job }, 'jobs', Job>;

/** Names a job's lock and its failures, and is what the operator sees: `reconcile-123`. */
export function jobKey(name: JobName, id: string): string {
  return `${name}-${id}`;
}

/** Oldest first. */
export function owedJobs(store: Store, name: JobName, repositoryId?: RepositoryId): Promise<Job[]> {
  const owed = jobsOf(store, name, DEBTS[name][1](new Date())).orderBy('id');
  return (repositoryId ? owed.where('repositoryId', '=', repositoryId) : owed).execute();
}

/** Nothing if the job's row is gone. */
export function findJob(store: Store, name: JobName, id: string): Promise<Job | undefined> {
  return jobsOf(store, name).where('id', '=', id).executeTakeFirst();
}

function jobsOf(store: Store, name: JobName, match = sql`true`): Jobs {
  const [table] = DEBTS[name];
  const rows =
    table === 'repositories'
      ? wholeTable(store, table).select(match).select(['id', 'id as repositoryId'])
      : wholeTable(store, table).select(match).select(['rowId as id', 'repositoryId']);
  return store.selectFrom(rows.as('jobs')).selectAll();
}

export async function recordFailure(
  store: Store,
  repositoryId: RepositoryId,
  job: string,
  { message }: Error,
): Promise<void> {
  const current = { error: clip(redact(message.replaceAll('\0', '')), 300), at: new Date() };
  const again = { ...current, rounds: sql<number>`job_failures.rounds + 1` };
  const failures = wholeTable(store, 'jobFailures');
  await failures.upsert(['job'], { job, repositoryId, rounds: 1, ...current }, again).execute();
}

export async function clearFailure(store: Store, job: string): Promise<void> {
  await wholeTable(store, 'jobFailures').delete({ job });
}

export function parkedJobs(store: Store): Promise<Row<'jobFailures'>[]> {
  const parked = store.selectFrom('jobFailures').where('rounds', '>=', ROUNDS_TO_PARK);
  return parked.selectAll().orderBy('job').execute();
}
