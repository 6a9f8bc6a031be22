import { type Context, Hono } from 'hono';
import { sql } from 'kysely';
import { Gauge, Registry } from 'prom-client';
import { parkedJobs } from '../../adapters/store/owed.ts';
import { storedRepositories } from '../../adapters/store/repositories.ts';
import { TRENDS } from '../../core/ask/trends.ts';
import type { Services } from '../services.ts';
import { bearerToken, isSameSecret, type NodeEnv, refuse } from './http.ts';

/** Health checks and metrics. A process with the `worker` role serves these routes too. */
export function monitoringRoutes(services: Services): Hono<NodeEnv> {
  const { settings, store, github, isQueueUp } = services;
  async function health(c: Context, needsApp: boolean): Promise<Response> {
    const fault = (error: string): Response => c.json({ error }, 503);
    const isStoreUp = await sql`select 1`.execute(store).catch(() => undefined);
    if (!isStoreUp) return fault('The database is unreachable.');
    if (!isQueueUp()) return fault('Redis is unreachable.');
    if (needsApp && !(await github())) return fault('The GitHub App is not registered yet.');
    return c.json({ status: 'ok' });
  }
  return new Hono<NodeEnv>()
    .get('/healthz', (c) => health(c, false))
    .get('/readyz', (c) => health(c, true))
    .get('/metrics', async (c) => {
      const secrets = [settings.METRICS_TOKEN, settings.ADMIN_TOKEN];
      if (!secrets.some((secret) => isSameSecret(bearerToken(c), secret)))
        refuse(401, 'Send METRICS_TOKEN or ADMIN_TOKEN, as "Authorization: Bearer TOKEN".');
      const registry = await scrape(services);
      return c.text(await registry.metrics(), 200, { 'Content-Type': registry.contentType });
    });
}

/** The gauges are rebuilt for each scrape, so that an unknown value is absent and not stale. */
async function scrape({ metrics, store, queues, isQueueUp }: Services): Promise<Registry> {
  const registry = new Registry();
  for (const histogram of Object.values(metrics)) registry.registerMetric(histogram);
  const gauge = (name: string, help: string, labelNames = ['repository', 'repository_id']): Gauge =>
    new Gauge({ name: `harnessmith_${name}`, help, labelNames, registers: [registry] });

  gauge('parked_jobs', 'Jobs that keep failing.', []).set((await parkedJobs(store)).length);
  const jobs = gauge('jobs', 'Jobs in a queue.', ['queue', 'state']);
  for (const [queue, { count }] of isQueueUp() ? Object.entries(queues) : [])
    for (const [state, value] of Object.entries(await count())) jobs.set({ queue, state }, value);

  const help = 'When the newest session behind the trends ended.';
  const observed = gauge('trends_observed_timestamp_seconds', help);
  const gauges = Object.entries(TRENDS).map(([name, [hits, of]]) => ({
    name: name as keyof typeof TRENDS,
    ratio: gauge(`${name}_ratio`, `In the window: ${hits}, out of ${of}.`),
    denominator: gauge(`${name}_denominator`, `In the window: ${of}.`),
  }));
  const installed = await storedRepositories(store, { removedAt: null }, 'trends');
  for (const { id, owner, name, trends } of installed) {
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
