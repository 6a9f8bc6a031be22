import { rateLimitEnd } from '../../adapters/github/errors.ts';
import type { Handler } from '../../adapters/queue.ts';
import { clearFailure, recordFailure } from '../../adapters/store/failures.ts';
import type { Services } from '../services.ts';
import { backfill, readCiRun } from './ci-run.ts';
import { critiqueSession } from './critique.ts';
import { reconcile } from './reconcile.ts';
import { answerRequest } from './request.ts';

/** A queue for each. A job gets the id of a row, and can run twice. */
export const JOBS = {
  backfill,
  request: answerRequest,
  ci: readCiRun,
  critique: critiqueSession,
  reconcile,
} satisfies Record<string, (services: Services, id: string) => Promise<void>>;

export type JobName = keyof typeof JOBS;

/** What every job gets: a lock, patience with rate limits, a record of its failures, and metrics. */
export function handlerFor(name: JobName, services: Services): Handler {
  const { store, log, metrics, exclusively, settings } = services;
  return {
    async run(id, waitedMs) {
      const job = `${name}-${id}`;
      const stop = metrics.jobSeconds.startTimer({ queue: name });
      metrics.jobWaitSeconds.observe({ queue: name }, waitedMs / 1000);
      try {
        if (!(await exclusively(job, () => JOBS[name](services, id))))
          return new Date(Date.now() + settings.timing.retryMs);
        await clearFailure(store, job);
        stop({ outcome: 'done' });
        return undefined;
      } catch (error) {
        const until = rateLimitEnd(error);
        stop({ outcome: until ? 'delayed' : 'failed' });
        log.warn({ job, err: error, until }, until ? 'A rate limit delays a job' : 'A job failed');
        if (until) return until;
        throw error;
      }
    },
    onGivenUp: (id, error) => recordFailure(store, `${name}-${id}`, error),
  };
}
