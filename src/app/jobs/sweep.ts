import { sql } from 'kysely';
import { loadApp } from '../../adapters/store/credentials.ts';
import { JOB_NAMES, jobKey, owedJobs, parkedJobs } from '../../adapters/store/owed.ts';
import { oweRechecks } from '../../adapters/store/repositories.ts';
import { expire } from '../../adapters/store/retention.ts';
import { wholeTable } from '../../adapters/store/tables.ts';
import { DAY_MS, HOUR_MS } from '../../core/base/time.ts';
import { scopeOf, type Services } from '../services.ts';
import { welcomeRest } from './backfill.ts';

// An open pull request is checked this often, even if no webhook mentions it.
const RECHECK_MS = HOUR_MS;
// GitHub keeps deliveries for three days, and lists a new one with some delay.
const DELIVERIES = { keptMs: 3 * DAY_MS, overlapMs: 5 * 60 * 1000 };

/** One process sweeps at a time. A part that fails does not hold up the others. */
export async function sweep(services: Services): Promise<void> {
  const { log, store, settings, upkeep, exclusively } = services;
  const report = (error: unknown): void => log.error({ err: error }, 'The sweep failed');
  await exclusively('sweep', async () => {
    // First, since what expires leaves a judge job to be queued.
    await expire(store, daysAgo(settings.RETENTION_DAYS)).catch(report);
    for (const part of [requeue, redeliver, purge]) await part(services).catch(report);
    await upkeep?.tidy();
  }).catch(report);
}

/** Makes up for lost webhooks, and for those that were ignored before their owner was allowed. */
export async function sweepInstallations(services: Services): Promise<void> {
  const { log, github, exclusively } = services;
  await exclusively('installations', async () => {
    const app = await github();
    if (app) for (const owner of await app.installations()) await welcomeRest(services, app, owner);
  }).catch((error: unknown) => log.warn({ err: error }, 'Could not list installations'));
}

/** Queues all work that the store shows as pending, in case its job was lost. */
async function requeue({ store, queues }: Services): Promise<void> {
  await oweRechecks(store, new Date(Date.now() - RECHECK_MS));
  // A long outage can park healthy jobs, so each parked job gets another round once a day.
  const resting = (await parkedJobs(store)).filter(({ at }) => at > daysAgo(1));
  const parked = new Set(resting.map(({ job }) => job));
  for (const name of JOB_NAMES)
    for (const { id, repositoryId } of await owedJobs(store, name))
      if (!parked.has(jobKey(name, id))) await queues[name].add(id, { repositoryId });
}

async function redeliver({ store, github, log }: Services): Promise<void> {
  const [app, now] = [await github(), new Date()];
  if (!app) return;
  const checkedAt = Number((await loadApp(store)).deliveriesCheckedAt);
  const since = Math.max(checkedAt - DELIVERIES.overlapMs, Number(now) - DELIVERIES.keptMs);
  const count = await app.redeliverFailures(new Date(since));
  await wholeTable(store, 'githubApp').update({ deliveriesCheckedAt: now });
  if (count > 0) log.info({ count }, 'Asked GitHub to deliver failed webhooks again');
}

async function purge(services: Services): Promise<void> {
  const graceStart = daysAgo(services.settings.UNINSTALL_GRACE_DAYS);
  const removed = services.store.selectFrom('repositories').where('removedAt', '<=', graceStart);
  for (const { id } of (await services.github()) ? await removed.select('id').execute() : []) {
    const { db, log, open } = scopeOf(services, id);
    // If it has the App after all, this clears its time of removal.
    await open({ confirms: true });
    if ((await db.repository.delete(sql`removed_at <= ${graceStart}`)) > 0)
      log.info('Deleted the data of a repository that no longer has the App');
  }
}

function daysAgo(days: number): Date {
  return new Date(Date.now() - days * DAY_MS);
}
