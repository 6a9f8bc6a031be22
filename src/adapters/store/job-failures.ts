import type { Selectable } from 'kysely';
import { clip } from '../../core/base/text.ts';
import { redact } from '../../core/sessions/redact.ts';
import type { RepositoryId, Store, Tables } from './tables.ts';

// Each round is six attempts, and the sweep starts the next.
const ROUNDS_TO_PARK = 5;

export type FailureRow = Selectable<Tables['jobFailures']>;

export async function recordFailure(
  store: Store,
  repositoryId: RepositoryId,
  job: string,
  { message }: Error,
): Promise<void> {
  const current = { error: clip(redact(message.replaceAll('\0', '')), 300), at: new Date() };
  await store
    .insertInto('jobFailures')
    .values({ job, repositoryId, rounds: 1, ...current })
    .onConflict((conflict) =>
      conflict
        .column('job')
        .doUpdateSet((row) => ({ ...current, rounds: row('jobFailures.rounds', '+', 1) })),
    )
    .execute();
}

export async function hasFailed(store: Store, job: string): Promise<boolean> {
  return Boolean(
    await store.selectFrom('jobFailures').select('job').where('job', '=', job).executeTakeFirst(),
  );
}

export async function clearFailure(store: Store, job: string): Promise<void> {
  await store.deleteFrom('jobFailures').where('job', '=', job).execute();
}

export function parkedJobs(store: Store): Promise<FailureRow[]> {
  return store
    .selectFrom('jobFailures')
    .selectAll()
    .where('rounds', '>=', ROUNDS_TO_PARK)
    .orderBy('job')
    .execute();
}
