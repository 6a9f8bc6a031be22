import type { Logger } from 'pino';
import type { Probot } from 'probot';
import type { Upkeep } from '../adapters/embedded/space.ts';
import type { Remote, Repository } from '../adapters/github/app.ts';
import type { Pairs } from '../adapters/github/checkpoints.ts';
import type { JobQueue } from '../adapters/queue.ts';
import type { Exclusively } from '../adapters/store/locks.ts';
import type { JobName } from '../adapters/store/owed.ts';
import type { RepositoryId, Store } from '../adapters/store/tables.ts';
import type { Model } from '../core/model.ts';
import type { Memory } from '../core/plan/facts.ts';
import type { Metrics } from './metrics.ts';
import type { Settings } from './settings.ts';

/** `publicUrl` is where people reach this server, if that is known. */
export type GitHubApp = { probot: Probot; publicUrl?: string };

/** What a job works with. The server has it, and so has one round of `harnessmith run`. */
export type JobServices = {
  log: Logger;
  store: Store;
  /** The store lasts for one round only. */
  isStateless?: boolean;
  memory?: Memory;
  /** Only the server has an App. */
  github?: () => Promise<GitHubApp | undefined>;
  exclusively: Exclusively;
  queues: Record<JobName, Pick<JobQueue, 'add'>>;
  /** Records that a repository needs the judge job, and queues that. A reconcile follows it. */
  lookAgain: (repositoryId: RepositoryId) => Promise<void>;
  /** Costs no request. Undefined if the App was removed there. */
  remoteFor: (repositoryId: RepositoryId) => Promise<Remote | undefined>;
  /** Undefined if it is gone or archived, or lacks the App. `confirms` asks GitHub about the last. */
  repositoryFor: (
    repositoryId: RepositoryId,
    options?: { confirms: true },
  ) => Promise<Repository | undefined>;
  /** Undefined if no model is set up. */
  modelFor: (repositoryId: RepositoryId) => Model | undefined;
  modelName?: string;

  /** How soon a model is asked again after a rate limit or an outage. */
  modelRetryMs: number;
  /** How often GitHub is asked for what no webhook may have told of. */
  pollMs: number;
  /** An older checkpoint is not read. */
  retentionDays: number;
  checkpointPairs: Pairs;
};

/** What the server's routes and events work with. */
export type Services = Omit<JobServices, 'queues'> & {
  settings: Settings;
  metrics: Metrics;
  /** Only the embedded store needs it. */
  upkeep?: Upkeep;
  queues: Record<JobName, JobQueue>;
  /** Undefined until the App is registered. */
  github: () => Promise<GitHubApp | undefined>;
  isQueueUp: () => boolean;
  /** Takes no more jobs, and finishes those that have started. */
  stopWorking: () => Promise<unknown>;
  close: () => Promise<void>;
};
