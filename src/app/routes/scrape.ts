import { Gauge, Registry } from 'prom-client';
import { parkedJobs } from '../../adapters/store/job-failures.ts';
import { loadFigures } from '../../adapters/store/repositories.ts';
import { TRENDS } from '../../core/ask/trends.ts';
import type { Services } from '../services.ts';

/** The gauges are rebuilt for each scrape, so that an unknown value is absent and not stale. */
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
  for (const { id, owner, name, trends } of await loadFigures(store)) {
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
