import { redeliverFailures } from '../../adapters/github/deliveries.ts';
import { loadApp, updateApp } from '../../adapters/store/github-app.ts';
import { parkedJobs } from '../../adapters/store/job-failures.ts';
import { JOB_NAMES, jobKey, owedJobs } from '../../adapters/store/owed.ts';
import {
  deleteRepository,
  oweRechecks,
  repositoriesRemovedBefore,
} from '../../adapters/store/repositories.ts';
import { expire } from '../../adapters/store/retention.ts';
import { DAY_MS, HOUR_MS } from '../../core/base/time.ts';
import type { Services } from '../services.ts';
import { confirmInstallation } from './installation.ts';

// An open pull request is checked this often, even if no webhook mentions it.
const RECHECK_MS = HOUR_MS;
// GitHub keeps deliveries for three days, and lists a new one with some delay.
const DELIVERIES = { keptMs: 3 * DAY_MS, overlapMs: 5 * 60 * 1000 };

/** One process sweeps at a time. A part that fails does not hold up the others. */
export async function sweep(services: Services): Promise<void> {
  const { log, store, settings } = services;
  const parts = [
    // First, since what expires leaves a judge job to be queued.
    () => expire(store, daysAgo(settings.RETENTION_DAYS)),
    requeue,
    redeliver,
    purge,
    tidy,
  ];
  const report = (error: unknown): void => log.error({ err: error }, 'The sweep failed');
  await services
    .exclusively('sweep', async () => {
      for (const part of parts) await part(services).catch(report);
    })
    .catch(report);
}

/** Queues all work that the store shows as pending, in case its job was lost. */
async function requeue({ store, queues }: Services): Promise<void> {
  await oweRechecks(store, new Date(Date.now() - RECHECK_MS));
  // A long outage can park healthy jobs, so each parked job gets another round once a day.
  const parked = new Set(
    (await parkedJobs(store)).filter(({ at }) => at > daysAgo(1)).map(({ job }) => job),
  );
  for (const name of JOB_NAMES) {
    for (const { id, repositoryId } of await owedJobs(store, name))
      if (!parked.has(jobKey(name, id))) await queues[name].add(id, { repositoryId });
  }
}

async function redeliver({ store, github, log }: Services): Promise<void> {
  const [app, now] = [await github(), new Date()];
  if (!app) return;
  const checkedAt = Number((await loadApp(store)).deliveriesCheckedAt);
  const since = Math.max(checkedAt - DELIVERIES.overlapMs, Number(now) - DELIVERIES.keptMs);
  const count = await redeliverFailures(app.probot, new Date(since));
  await updateApp(store, { deliveriesCheckedAt: now });
  if (count > 0) log.info({ count }, 'Asked GitHub to deliver failed webhooks again');
}

async function purge({ store, github, settings, log }: Services): Promise<void> {
  const app = await github();
  if (!app) return;
  const graceStart = daysAgo(settings.UNINSTALL_GRACE_DAYS);
  for (const repository of await repositoriesRemovedBefore(store, graceStart)) {
    if (await confirmInstallation(store, app.probot, repository)) continue;
    await deleteRepository(store, repository.id);
    log.info(
      { repositoryId: repository.id },
      'Deleted the data of a repository that no longer has the App',
    );
  }
}

async function tidy({ upkeep }: Services): Promise<void> {
  await upkeep?.tidy();
}

function daysAgo(days: number): Date {
  return new Date(Date.now() - days * DAY_MS);
}
