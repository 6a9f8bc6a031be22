import { type Context, Hono } from 'hono';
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
  const setupFault = async (): Promise<string | undefined> =>
    (await services.github()) ? undefined : 'The GitHub App is not registered yet.';
  const answer = (c: Context, error?: string): Response =>
    error ? c.json({ error }, 503) : c.json({ status: 'ok' });

  return new Hono<NodeEnv>()
    .get('/healthz', async (c) => answer(c, await fault()))
    .get('/readyz', async (c) => answer(c, (await fault()) ?? (await setupFault())))
    .get('/metrics', async (c) => {
      const secrets = [settings.METRICS_TOKEN, settings.ADMIN_TOKEN];
      if (!secrets.some((secret) => isSameSecret(bearerToken(c), secret)))
        refuse(401, 'Send METRICS_TOKEN or ADMIN_TOKEN, as "Authorization: Bearer TOKEN".');
      const registry = await scrape(services);
      return c.text(await registry.metrics(), 200, { 'Content-Type': registry.contentType });
    });
}
