import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { getRequestListener } from '@hono/node-server';
import { pino } from 'pino';
import { Histogram } from 'prom-client';
import { checkApp } from '../adapters/checks/app.ts';
import { GitHubApp } from '../adapters/github/app.ts';
import { type JobQueue, openBackend, openQueue, startWorker } from '../adapters/queue.ts';
import { loadApp } from '../adapters/store/credentials.ts';
import { openDatabase } from '../adapters/store/database.ts';
import { advisoryLocks } from '../adapters/store/locks.ts';
import { JOB_NAMES, type JobName, owedJobs } from '../adapters/store/owed.ts';
import { isStoredOwner } from '../adapters/store/repositories.ts';
import { InputError } from '../core/base/input-error.ts';
import { logProblems } from './checks.ts';
import { handleEvents } from './events.ts';
import { handlerFor } from './jobs/jobs.ts';
import { sweep, sweepInstallations } from './jobs/sweep.ts';
import { routes } from './routes/routes.ts';
import type { Services } from './services.ts';
import type { Settings } from './settings.ts';

// Node's five minutes are too few for the largest transcript on a slow line.
const UPLOAD_TIMEOUT_MS = 30 * 60 * 1000;
const BUCKETS = [0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 15, 60, 300];

type RunningServer = {
  url: string;
  /** Present while the App is not registered. Anyone with this address can register one. */
  setupUrl?: string;
  /** The same address, once the App is registered. It shows the checks. */
  checksUrl?: string;
  services: Services;
  /** Finishes the requests and jobs that have started. */
  close: () => Promise<void>;
};

/** `stopWorking` takes no more jobs, and finishes those that have started. */
type Started = Pick<RunningServer, 'services' | 'close'> & { stopWorking: () => Promise<unknown> };

export async function startServer(settings: Settings): Promise<RunningServer> {
  const { HOST, PORT, ROLE } = settings;
  const { services, stopWorking, close } = await startServices(settings);
  const { setupKey } = await loadApp(services.store);
  const listener = getRequestListener(routes(services).fetch, { overrideGlobalObjects: false });
  const server = createServer({ requestTimeout: UPLOAD_TIMEOUT_MS }, (request, response) => {
    // A kept-alive connection would delay a shutdown.
    response.once('finish', () => server.listening || server.closeIdleConnections());
    void listener(request, response);
  });
  await once(server.listen(PORT, HOST), 'listening').catch(async (error: Error) => {
    await close();
    throw new InputError(`Cannot listen (${error.message}). Check HOST and PORT.`);
  });

  const stopping = new AbortController();
  const sweeping = ROLE === 'web' ? undefined : keepSweeping(services, stopping.signal);

  const url = urlOf(server.address() as AddressInfo);
  const page = ROLE === 'worker' ? undefined : `${url}/setup?key=${setupKey}`;
  return {
    url,
    ...((await services.github()) ? { checksUrl: page } : { setupUrl: page }),
    services,
    async close() {
      stopping.abort();
      await Promise.all([promisify(server.close.bind(server))(), stopWorking(), sweeping]);
      await close();
    },
  };
}

async function startServices(settings: Settings): Promise<Started> {
  // An error's other fields can hold a request body or query values, and so a session's text.
  const serializers = { err: ({ name, message, stack }: Error) => ({ name, message, stack }) };
  const log = pino({ level: settings.LOG_LEVEL, serializers }, process.stderr);
  const onError = (error: Error): void => log.error({ err: error }, 'Background work failed');
  const { store, pool, queuePool, upkeep, close } = await openDatabase(settings.database, onError);
  const storage = { redisUrl: settings.REDIS_URL, pool: queuePool };
  const backend = await openBackend(storage, onError).catch(async (error: unknown) => {
    await close();
    throw error;
  });
  const locks = advisoryLocks(pool);
  const { debounceMs, retryMs } = settings.timing;
  function queueOf(name: JobName): JobQueue {
    const backlogOf = async (id: string): Promise<number> =>
      (await owedJobs(store, name, id)).length;
    const delayMs = name === 'judge' ? debounceMs : 0;
    return openQueue(backend, { name, retryMs, delayMs, backlogOf, onError });
  }
  let app: GitHubApp | undefined;

  const services: Services = {
    settings,
    log,
    store,
    upkeep,
    metrics: {
      requestSeconds: timing('request_duration', 'Time to answer an HTTP request.', 'route status'),
      jobSeconds: timing('job_duration', 'Time that an attempt at a job took.', 'queue outcome'),
      jobWaitSeconds: timing('job_wait', 'Time from queueing a job to an attempt at it.', 'queue'),
    },
    exclusively: locks.exclusively,
    queues: Object.fromEntries(JOB_NAMES.map((it) => [it, queueOf(it)])) as Services['queues'],
    isQueueUp: backend.isUp,
    github: async () => (app ??= await connectToGitHub(services)),
  };
  const workers = (settings.ROLE === 'web' ? [] : JOB_NAMES).map((name) =>
    startWorker(backend, name, handlerFor(name, services), onError),
  );
  const stopWorking = (): Promise<unknown> => Promise.all(workers.map((stop) => stop()));
  return {
    services,
    stopWorking,
    async close() {
      await stopWorking();
      await Promise.all(Object.values(services.queues).map((queue) => queue.close()));
      backend.close();
      await locks.close();
      await close();
    },
  };
}

async function connectToGitHub(services: Services): Promise<GitHubApp | undefined> {
  const { settings, store, log } = services;
  const stored = await loadApp(store);
  const credentials = settings.credentials ?? stored.credentials;
  if (!credentials) return undefined;
  const app = new GitHubApp({
    ...credentials,
    apiUrl: settings.GITHUB_API_URL,
    publicUrl: settings.PUBLIC_URL ?? stored.publicUrl ?? undefined,
    log,
    pauseMs: settings.timing.retryMs / 10,
    allows: async (account) =>
      settings.ALLOWED_OWNERS.some((it) => it === account.owner.toLowerCase() || it === '*') ||
      isStoredOwner(store, account),
  });
  await app.probot.load(() => handleEvents(app, services));
  return app;
}

function timing(subject: string, help: string, labels: string): Histogram {
  const [name, labelNames] = [`harnessmith_${subject}_seconds`, labels.split(' ')];
  return new Histogram({ name, help, labelNames, buckets: BUCKETS, registers: [] });
}

async function keepSweeping(services: Services, signal: AbortSignal): Promise<void> {
  // An App that was registered by hand or by an earlier release may lack something.
  const app = await services.github().catch(() => undefined);
  if (app) await logProblems(services, checkApp(app.auth));
  while (!signal.aborted) {
    await sweep(services);
    await sweepInstallations(services);
    await setTimeout(services.settings.timing.sweepMs, undefined, { signal }).catch(() => {});
  }
}

function urlOf({ address, family, port }: AddressInfo): string {
  if (address === '0.0.0.0' || address === '::') return `http://localhost:${port}`;
  return `http://${family === 'IPv6' ? `[${address}]` : address}:${port}`;
}
