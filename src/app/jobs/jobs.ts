import { rateLimitEnd } from '../../adapters/github/errors.ts';
import type { Handler } from '../../adapters/queue.ts';
import type { JobName } from '../../adapters/store/owed.ts';
import { clearFailure, findJob, jobKey, recordFailure } from '../../adapters/store/owed.ts';
import type { Action } from '../../core/proposals/proposal.ts';
import { type Scope, scopeOf, type Services } from '../services.ts';
import { backfill } from './backfill.ts';
import { readCheckpoints } from './checkpoints.ts';
import { critiqueSession, readCiRun } from './intake.ts';
import { judgeRepository } from './judge.ts';
import { reconcile } from './reconcile.ts';
import { answerRequest, NotNow } from './request.ts';
import { readReviews } from './reviews.ts';

/** A job gets the id of a row, and can run twice. */
export const JOBS: Record<JobName, (scope: Scope, rowId: string) => Promise<Action[] | void>> = {
  backfill,
  request: answerRequest,
  ci: readCiRun,
  reviews: readReviews,
  checkpoints: readCheckpoints,
  critique: critiqueSession,
  judge: judgeRepository,
  reconcile,
};

/** Wraps a job with a lock, waits for rate limits, a record of failures, and metrics. */
export function handlerFor(name: JobName, services: Services): Handler {
  const { store, log, metrics, exclusively, settings } = services;
  const delays = new Map<string, Date>();
  const shortly = (): Date => new Date(Date.now() + settings.timing.retryMs);
  async function work(id: string): Promise<void> {
    const job = await findJob(store, name, id);
    if (job) await JOBS[name](scopeOf(services, job.repositoryId), id);
  }
  return {
    async run(id, waitedMs) {
      const job = jobKey(name, id);
      // A new event brings a delayed job forward, and GitHub must not be asked before its time.
      if (Number(delays.get(id)) > Date.now()) return delays.get(id);
      delays.delete(id);
      const stop = metrics.jobSeconds.startTimer({ queue: name });
      metrics.jobWaitSeconds.observe({ queue: name }, waitedMs / 1000);
      try {
        if (!(await exclusively(job, () => work(id)))) return shortly();
        await clearFailure(store, job);
        stop({ outcome: 'done' });
        return undefined;
      } catch (error) {
        if (error instanceof NotNow) return shortly();
        const until = rateLimitEnd(error);
        stop({ outcome: until ? 'delayed' : 'failed' });
        log.warn({ job, err: error, until }, until ? 'A rate limit delays a job' : 'A job failed');
        if (!until) throw error;
        delays.set(id, until);
        return until;
      }
    },
    async onGivenUp(id, error) {
      const job = await findJob(store, name, id);
      if (job) await recordFailure(store, job.repositoryId, jobKey(name, id), error);
    },
  };
}
