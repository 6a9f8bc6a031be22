import type { Logger } from 'pino';
import type { Histogram } from 'prom-client';
import { anthropicModel } from '../adapters/anthropic.ts';
import type { Upkeep } from '../adapters/embedded/space.ts';
import type { GitHubApp, InstalledRepository } from '../adapters/github/app.ts';
import type { Pairs } from '../adapters/github/checkpoints.ts';
import type { Remote, Repository } from '../adapters/github/remote.ts';
import type { Snapshot } from '../adapters/github/snapshot.ts';
import { withinBudget } from '../adapters/models/budget.ts';
import type { JobQueue } from '../adapters/queue.ts';
import type { Exclusively } from '../adapters/store/locks.ts';
import type { JobName } from '../adapters/store/owed.ts';
import { RepositoryStore, saveRepository } from '../adapters/store/repositories.ts';
import type { RepositoryId, Store } from '../adapters/store/tables.ts';
import { type Model, ModelError } from '../core/model.ts';
import type { Memory } from '../core/proposals/facts.ts';
import type { Settings } from './settings.ts';

// A steady stream of events delays the judge job by no more than this.
const LONGEST_DEBOUNCE_MS = 60_000;
const SLOW_MODEL_MS = 60_000;

/** What the server's routes and events work with. */
export type Services = {
  settings: Settings;
  log: Logger;
  store: Store;
  /** Only the embedded store needs it. */
  upkeep?: Upkeep;
  /** The timings that this process has measured. */
  metrics: Record<'requestSeconds' | 'jobSeconds' | 'jobWaitSeconds', Histogram>;
  exclusively: Exclusively;
  queues: Record<JobName, JobQueue>;
  isQueueUp: () => boolean;
  /** Undefined until the App is registered. */
  github: () => Promise<GitHubApp | undefined>;
};

/** All that a job works with, for one repository. The server makes one, and so does `run`. */
export type Scope = {
  db: RepositoryStore;
  log: Logger;
  /** The store lasts for one round only, and `memory` is what the markers carry instead. */
  isStateless?: boolean;
  memory?: Memory;
  /** Where people reach the server, if that is known. */
  publicUrl?: () => Promise<string | undefined>;
  exclusively: Exclusively;
  /** Queues the repository's job of that name, or the job of one of its rows. */
  enqueue: (name: JobName, rowId?: string) => Promise<void>;
  /** Records that the repository needs the judge job, and queues that. A reconcile follows it. */
  lookAgain: () => Promise<void>;
  /** Costs no request. Undefined if the App was removed there. */
  remote: () => Promise<Remote | undefined>;
  /** Undefined if it is gone or archived, or lacks the App. `confirms` asks GitHub about the last. */
  open: (options?: { confirms: true }) => Promise<Repository | undefined>;
  /** Undefined if no model is set up. */
  model: () => Model | undefined;
  modelName?: string;
  /** How often the sweep looks for owed jobs. */
  sweepMs: number;
  /** An older checkpoint is not read. */
  retentionDays: number;
  checkpointPairs: Pairs;
};

/** With the repository as a job has just seen it on GitHub. */
export type Seen = Scope & { snapshot: Snapshot };

/** Stores a repository under its current name and installation. */
export async function adopt(services: Services, repository: InstalledRepository): Promise<Scope> {
  await saveRepository(services.store, repository);
  return scopeOf(services, repository.id);
}

export function scopeOf(services: Services, id: RepositoryId): Scope {
  const { settings, store, queues, github, exclusively } = services;
  const [db, log] = [new RepositoryStore(store, id), services.log.child({ repositoryId: id })];
  return {
    db,
    log,
    exclusively,
    publicUrl: async () => (await github())?.options.publicUrl,
    enqueue: (name, rowId) => queues[name].add(rowId ?? id, { repositoryId: rowId && id }),
    async lookAgain() {
      const owedMs = Date.now() - Number((await db.repository.oweJudgement())?.owedSince);
      await queues.judge.add(id, { postpones: owedMs < LONGEST_DEBOUNCE_MS });
    },
    async remote() {
      const [stored, app] = [await db.repository.find({ removedAt: null }), await github()];
      return stored && app && app.remote(stored);
    },
    async open(options) {
      const [stored, app] = [await db.repository.find(), await github()];
      if (!stored || !app) return undefined;
      if (!options) return app.open(stored);
      // Webhooks can be lost, so what GitHub says is stored.
      const current = await app.locate(stored);
      if (current) await saveRepository(store, current);
      await db.repository.setRemoved(!current);
      return current && app.open(current);
    },
    model() {
      if (!settings.model) return undefined;
      const api = anthropicModel(settings.model, (usage) => db.usage.record(usage));
      const limited = withinBudget(api, db.usage.dailyBudget(settings.DAILY_TOKEN_BUDGET));
      return db.modelAnswers.keeping(withLog(limited, log), settings.model.modelId);
    },
    modelName: settings.model?.modelId,
    sweepMs: settings.timing.sweepMs,
    retentionDays: settings.RETENTION_DAYS,
    checkpointPairs: settings.checkpointPairs,
  };
}

/** Logs how each question went, and each minute that one is open. It logs none of their text. */
export function withLog(model: Model, log: Logger): Model {
  return async (question) => {
    const [{ job }, start] = [question, Date.now()];
    const facts = (): object => ({ job, durationMs: Date.now() - start });
    const warn = (): void => log.warn(facts(), 'Still waiting for the model');
    const timer = setInterval(warn, SLOW_MODEL_MS);
    let outcome = 'answered';
    try {
      return await model(question);
    } catch (error) {
      outcome = error instanceof ModelError ? error.fault : 'error';
      throw error;
    } finally {
      clearInterval(timer);
      log.info({ ...facts(), outcome }, 'Asked the model');
    }
  };
}
