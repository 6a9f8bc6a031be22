import { Hono } from 'hono';
import { Gauge, Registry } from 'prom-client';
import { loadTrends } from '../../adapters/store/repositories.ts';
import type { Store } from '../../adapters/store/tables.ts';
import { TRENDS } from '../../core/history/trends.ts';
import type { Services } from '../services.ts';
import { refuse } from './access.ts';
import { bearerToken, isSameSecret, type NodeEnv } from './http.ts';

export function metricsRoutes({ settings, store }: Services): Hono<NodeEnv> {
  return new Hono<NodeEnv>().get('/metrics', async (c) => {
    if (
      ![settings.metricsToken, settings.adminToken].some((secret) =>
        isSameSecret(bearerToken(c), secret),
      )
    )
      refuse(401, 'Send METRICS_TOKEN or ADMIN_TOKEN, as "Authorization: Bearer TOKEN".');
    const registry = await trendsIn(store);
    return c.text(await registry.metrics(), 200, { 'Content-Type': registry.contentType });
  });
}

/** Made anew for each scrape, so that what is not known is absent. */
async function trendsIn(store: Store): Promise<Registry> {
  const registry = new Registry();
  const labelNames = ['repository', 'repository_id'];
  const gauge = (name: string, help: string): Gauge =>
    new Gauge({ name: `harnessmith_${name}`, help, labelNames, registers: [registry] });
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
