import { type Logger, pino } from 'pino';
import { openRepository, remoteOf } from '../adapters/github/app.ts';
import { createProbot } from '../adapters/github/probot.ts';
import { openBackend, openQueue, startWorker } from '../adapters/queue.ts';
import { openDatabase } from '../adapters/store/database.ts';
import { loadApp } from '../adapters/store/github-app.ts';
import { advisoryLocks } from '../adapters/store/locks.ts';
import { JOB_NAMES, owedJobs } from '../adapters/store/owed.ts';
import { loadRepository, oweJudgement } from '../adapters/store/repositories.ts';
import { handleEvents } from './events.ts';
import { confirmInstallation } from './jobs/installation.ts';
import { handlerFor } from './jobs/jobs.ts';
import { createMetrics } from './metrics.ts';
import { modelFor } from './model.ts';
import type { GitHubApp, Services } from './services.ts';
import type { Settings } from './settings.ts';

// A steady stream of events delays the judge job by no more than this.
const LONGEST_DEBOUNCE_MS = 60_000;
// Each poll costs a few requests for each repository. By default this makes one an hour.
const SWEEPS_PER_POLL = 12;

export async function startServices(settings: Settings): Promise<Services> {
  const log = createLog(settings.LOG_LEVEL);
  const onError = (error: Error): void => log.error({ err: error }, 'Background work failed');
  const database = await openDatabase(settings.database, onError);
  const { store, pool, queuePool } = database;
  const backend = await openBackend(
    { redisUrl: settings.REDIS_URL, pool: queuePool },
    onError,
  ).catch(async (error: unknown) => {
    await database.close();
    throw error;
  });
  const locks = advisoryLocks(pool);
  const { debounceMs, retryMs } = settings.timing;
  const queues = Object.fromEntries(
    JOB_NAMES.map((name) => [
      name,
      openQueue(backend, {
        name,
        retryMs,
        onError,
        backlogOf: async (id) => (await owedJobs(store, name, id)).length,
        delayMs: name === 'judge' ? debounceMs : 0,
      }),
    ]),
  ) as Services['queues'];
  let app: GitHubApp | undefined;

  const services: Services = {
    settings,
    log,
    metrics: createMetrics(),
    store,
    upkeep: database.upkeep,
    exclusively: locks.exclusively,
    queues,
    async lookAgain(repositoryId) {
      const owedMs = Date.now() - Number(await oweJudgement(store, repositoryId));
      await queues.judge.add(repositoryId, { postpones: owedMs < LONGEST_DEBOUNCE_MS });
    },
    github: async () => (app ??= await connectToGitHub(services)),
    async remoteFor(id) {
      const [stored, github] = [await loadRepository(store, id), await services.github()];
      return stored && !stored.removedAt && github ? remoteOf(github.probot, stored) : undefined;
    },
    async repositoryFor(id, options) {
      const [stored, github] = [await loadRepository(store, id), await services.github()];
      if (!stored || !github) return undefined;
      const current = options ? await confirmInstallation(store, github.probot, stored) : stored;
      return current && openRepository(github.probot, current);
    },
    modelRetryMs: settings.timing.sweepMs,
    pollMs: SWEEPS_PER_POLL * settings.timing.sweepMs,
    modelName: settings.model?.modelId,
    retentionDays: settings.RETENTION_DAYS,
    checkpointPairs: settings.checkpointPairs,
    modelFor: (repositoryId) => modelFor(services, repositoryId),

    isQueueUp: backend.isUp,
    stopWorking: () => Promise.all(workers.map((stop) => stop())),
    async close() {
      await services.stopWorking();
      await Promise.all(Object.values(queues).map((queue) => queue.close()));
      backend.close();
      await locks.close();
      await database.close();
    },
  };
  const workers = (settings.ROLE === 'web' ? [] : JOB_NAMES).map((name) =>
    startWorker(backend, name, handlerFor(name, services), onError),
  );
  return services;
}

async function connectToGitHub(services: Services): Promise<GitHubApp | undefined> {
  const { settings, store, log } = services;
  const stored = await loadApp(store);
  const credentials = settings.credentials ?? stored.credentials;
  if (!credentials) return undefined;
  // At the debug level, Probot would log whole comments and requests.
  const quieter = log.child({}, { level: log.isLevelEnabled('debug') ? 'info' : log.level });
  const probot = createProbot(credentials, {
    baseUrl: settings.GITHUB_API_URL,
    log: quieter,
    pauseMs: settings.timing.retryMs / 10,
  });
  await probot.load(() => handleEvents(probot, credentials.appId, services));
  return { probot, publicUrl: settings.PUBLIC_URL ?? stored.publicUrl ?? undefined };
}

function createLog(level: string): Logger {
  // An error's other fields can hold a request body or query values, and so a session's text.
  const serializers = { err: ({ name, message, stack }: Error) => ({ name, message, stack }) };
  return pino({ level, serializers }, process.stderr);
}
