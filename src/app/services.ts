import type { IncomingMessage, ServerResponse } from 'node:http';
import { type Logger, pino } from 'pino';
import { createNodeMiddleware, type Probot } from 'probot';
import { anthropicModel } from '../adapters/anthropic.ts';
import { createProbot } from '../adapters/github/app.ts';
import { WEBHOOK_PATH } from '../adapters/github/manifest.ts';
import { type JobQueue, openBackend, openQueue } from '../adapters/queue.ts';
import { withStoredAnswers } from '../adapters/store/answers.ts';
import { loadCredentials } from '../adapters/store/credentials.ts';
import { openDatabase } from '../adapters/store/database.ts';
import { oweReconcile } from '../adapters/store/repositories.ts';
import type { RepositoryId, Store } from '../adapters/store/tables.ts';
import { recordUsage, withinBudget } from '../adapters/store/usage.ts';
import type { Model } from '../core/model.ts';
import { backfill, readCiRun } from './jobs/ci-run.ts';
import { critiqueSession } from './jobs/critique.ts';
import { reconcile } from './jobs/reconcile.ts';
import { answerRequest } from './jobs/request.ts';
import type { Settings } from './settings.ts';
import { handleWebhooks } from './webhooks.ts';

export type GitHubApp = {
  probot: Probot;
  /** Where people reach this server, if that is known. */
  publicUrl?: string;
  receiveWebhook: (request: IncomingMessage, response: ServerResponse) => unknown;
};

/** What routes and jobs work with. */
export type Services = {
  settings: Settings;
  log: Logger;
  store: Store;
  critiques: JobQueue;
  ciRuns: JobQueue;
  backfills: JobQueue;
  requests: JobQueue;
  reconciles: JobQueue;
  /** Owes a repository a reconcile, and queues it. */
  lookAgain: (repositoryId: RepositoryId) => Promise<void>;
  /** Nothing until the App is registered. */
  github: () => Promise<GitHubApp | undefined>;
  /** Nothing without a key. */
  modelFor: (repositoryId: RepositoryId) => Model | undefined;
  isQueueUp: () => boolean;
  close: () => Promise<void>;
};

export async function startServices(settings: Settings): Promise<Services> {
  const log = createLog(settings.logLevel);
  const onError = (error: Error): void => log.error({ err: error }, 'Background work failed');
  const database = await openDatabase(settings.database, onError);
  const { store, pool } = database;
  const backend = await openBackend({ redisUrl: settings.redisUrl, pool }, onError).catch(
    async (error: unknown) => {
      await database.close();
      throw error;
    },
  );

  const queue = (
    name: string,
    job: (services: Services, id: string) => Promise<void>,
    debounceMs?: number,
  ): JobQueue =>
    openQueue(backend, {
      name,
      debounceMs,
      retryMs: settings.timing.retryMs,
      run: (id) => job(services, id),
      onError,
    });
  let app: GitHubApp | undefined;

  const services: Services = {
    settings,
    log,
    store,
    critiques: queue('critique', critiqueSession),
    ciRuns: queue('ci-run', readCiRun),
    backfills: queue('backfill', backfill),
    requests: queue('request', answerRequest),
    reconciles: queue('reconcile', reconcile, settings.timing.debounceMs),
    async lookAgain(repositoryId) {
      await oweReconcile(store, repositoryId);
      await services.reconciles.add(repositoryId);
    },
    github: async () => (app ??= await connectToGitHub(services)),
    modelFor: (repositoryId) => modelFor(services, repositoryId),
    isQueueUp: backend.isUp,
    async close() {
      // Each of these adds jobs to the ones after it.
      const { backfills, requests, ciRuns, critiques, reconciles } = services;
      for (const it of [backfills, requests, ciRuns, critiques, reconciles]) await it.close();
      backend.close();
      await database.close();
    },
  };
  return services;
}

function modelFor({ settings, store }: Services, id: RepositoryId): Model | undefined {
  if (!settings.model) return undefined;
  const model = anthropicModel(settings.model, (usage) => recordUsage(store, id, usage));
  return withStoredAnswers(withinBudget(model, store, id, settings.dailyTokens), store, id);
}

async function connectToGitHub(services: Services): Promise<GitHubApp | undefined> {
  const { settings, store, log } = services;
  const credentials = settings.credentials ?? (await loadCredentials(store));
  if (!credentials) return undefined;
  const probot = createProbot(credentials, settings.githubApiUrl, log);
  const app = (): void => handleWebhooks(probot, credentials.appId, services);
  return {
    probot,
    publicUrl: settings.publicUrl ?? credentials.publicUrl,
    receiveWebhook: await createNodeMiddleware(app, { probot, webhooksPath: WEBHOOK_PATH }),
  };
}

function createLog(level: string): Logger {
  // An error's other fields can hold a request's body or a query's values, and so a session's text.
  const serializers = { err: ({ name, message, stack }: Error) => ({ name, message, stack }) };
  return pino({ level, serializers }, process.stderr);
}
