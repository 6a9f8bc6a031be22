import type { Logger } from 'pino';
import type { Probot } from 'probot';
import type { Upkeep } from '../adapters/embedded/space.ts';
import type { JobQueue } from '../adapters/queue.ts';
import type { Exclusively } from '../adapters/store/locks.ts';
import type { JobName } from '../adapters/store/owed.ts';
import type { RepositoryId, Store } from '../adapters/store/tables.ts';
import type { Model } from '../core/model.ts';
import type { Metrics } from './metrics.ts';
import type { Settings } from './settings.ts';

/** `publicUrl` is where people reach this server, if that is known. */
export type GitHubApp = { probot: Probot; publicUrl?: string };

/** What routes and jobs work with. */
export type Services = {
  settings: Settings;
  log: Logger;
  metrics: Metrics;
  store: Store;
  /** Only the embedded store needs it. */
  upkeep?: Upkeep;
  exclusively: Exclusively;
  queues: Record<JobName, JobQueue>;
  /** Records that a repository needs a reconcile, and queues that job. */
  lookAgain: (repositoryId: RepositoryId) => Promise<void>;
  /** Undefined until the App is registered. */
  github: () => Promise<GitHubApp | undefined>;
  /** Undefined if no model is set up. */
  modelFor: (repositoryId: RepositoryId) => Model | undefined;
  /** Gives only the answers that `modelFor` has stored, and otherwise fails as `unasked`. */
  storedModelFor: (repositoryId: RepositoryId) => Model | undefined;
  isQueueUp: () => boolean;
  /** Takes no more jobs, and finishes those that have started. */
  stopWorking: () => Promise<unknown>;
  close: () => Promise<void>;
};
