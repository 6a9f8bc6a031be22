import { Gauge, Histogram, Registry } from 'prom-client';
import { parkedJobs } from '../adapters/store/job-failures.ts';
import { loadTrends } from '../adapters/store/repositories.ts';
import { TRENDS } from '../core/history/trends.ts';
import type { Services } from './services.ts';

const BUCKETS = [0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 15, 60, 300];

/** Of this process. */
export type Metrics = Record<'requestSeconds' | 'jobSeconds' | 'jobWaitSeconds', Histogram>;

export function createMetrics(): Metrics {
  const histogram = (name: string, help: string, labelNames: string[]): Histogram =>
    new Histogram({
      name: `harnessmith_${name}_seconds`,
      help,
      labelNames,
      buckets: BUCKETS,
      registers: [],
    });
  return {
    requestSeconds: histogram('request_duration', 'Time to answer an HTTP request.', [
      'route',
      'status',
    ]),
    jobSeconds: histogram('job_duration', 'Time that an attempt at a job took.', [
      'queue',
      'outcome',
    ]),
    jobWaitSeconds: histogram('job_wait', 'Time from queueing a job to an attempt at it.', [
      'queue',
    ]),
  };
}

/** The gauges are made anew for each scrape, so that what is not known is absent. */
export async function scrape({ metrics, store, queues, isQueueUp }: Services): Promise<Registry> {
  const registry = new Registry();
  for (const histogram of Object.values(metrics)) registry.registerMetric(histogram);
  const gauge = (name: string, help: string, labelNames = ['repository', 'repository_id']): Gauge =>
    new Gauge({ name: `harnessmith_${name}`, help, labelNames, registers: [registry] });

  gauge('parked_jobs', 'Jobs that keep failing.', []).set((await parkedJobs(store)).length);
  const jobs = gauge('jobs', 'Jobs in a queue.', ['queue', 'state']);
  for (const [queue, { count }] of isQueueUp() ? Object.entries(queues) : [])
    for (const [state, value] of Object.entries(await count())) jobs.set({ queue, state }, value);

  const observed = gauge(
    'trends_observed_timestamp_seconds',
    'When the newest session behind the trends ended.',
  );
  const gauges = Object.entries(TRENDS).map(([name, [hits, of]]) => ({
    name: name as keyof typeof TRENDS,
    ratio: gauge(`${name}_ratio`, `In the window: ${hits}, out of ${of}.`),
    denominator: gauge(`${name}_denominator`, `In the window: ${of}.`),
  }));
  for (const { id, owner, name, trends } of await loadTrends(store)) {
    if (!trends) continue;
    const labels = { repository: `${owner}/${name}`, repository_id: id };
    observed.set(labels, Date.parse(trends.observedAt) / 1000);
    for (const it of gauges.filter((trend) => trends.tallies[trend.name].of > 0)) {
      const { hits, of } = trends.tallies[it.name];
      it.ratio.set(labels, hits / of);
      it.denominator.set(labels, of);
    }
  }
  return registry;
}
