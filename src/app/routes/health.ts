import { Hono } from 'hono';
import { sql } from 'kysely';
import type { Services } from '../services.ts';
import { bearerToken, isSameSecret, type NodeEnv, refuse } from './http.ts';
import { scrape } from './scrape.ts';

/** Health checks and metrics. A process with the `worker` role serves these routes too. */
export function healthRoutes(services: Services): Hono<NodeEnv> {
  const { settings, store } = services;
  async function fault(): Promise<string | undefined> {
    if (!(await sql`select 1`.execute(store).catch(() => undefined)))
      return 'The database is unreachable.';
    return services.isQueueUp() ? undefined : 'Redis is unreachable.';
  }

  return new Hono<NodeEnv>()
    .get('/healthz', async (c) => {
      const error = await fault();
      return error ? c.json({ error }, 503) : c.json({ status: 'ok' });
    })
    .get('/readyz', async (c) => {
      const error =
        (await fault()) ??
        ((await services.github()) ? undefined : 'The GitHub App is not registered yet.');
      return error ? c.json({ error }, 503) : c.json({ status: 'ok' });
    })
    .get('/metrics', async (c) => {
      const secrets = [settings.metricsToken, settings.adminToken];
      if (!secrets.some((secret) => isSameSecret(bearerToken(c), secret)))
        refuse(401, 'Send METRICS_TOKEN or ADMIN_TOKEN, as "Authorization: Bearer TOKEN".');
      const registry = await scrape(services);
      return c.text(await registry.metrics(), 200, { 'Content-Type': registry.contentType });
    });
}
