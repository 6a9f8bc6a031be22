import { readFile } from 'node:fs/promises';
import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { routePath } from 'hono/route';
import { packageFile } from '../../adapters/package-files.ts';
import { InputError, TooLargeError } from '../../core/base/input-error.ts';
import type { Services } from '../services.ts';
import { Access } from './access.ts';
import { checkRoutes } from './checks.ts';
import { healthRoutes } from './health.ts';
import { historyRoutes } from './history.ts';
import type { NodeEnv } from './http.ts';
import { loginRoutes } from './login.ts';
import { operatorRoutes } from './operator.ts';
import { ownerRoutes } from './owner.ts';
import { sessionRoutes } from './sessions.ts';
import { setupRoutes } from './setup.ts';
import { homePage } from './setup-pages.ts';
import { webhookRoutes } from './webhooks.ts';

export function routes(services: Services): Hono<NodeEnv> {
  const { settings, metrics, log } = services;
  const app = new Hono<NodeEnv>()
    .use(async (c, next) => {
      const stop = metrics.requestSeconds.startTimer();
      await next();
      stop({ route: routePath(c, -1), status: c.res.status });
    })
    .route('/', healthRoutes(services))
    .notFound((c) => c.json({ error: `There is no route ${c.req.method} ${c.req.path}.` }, 404))
    .onError((error, c) => {
      if (error instanceof InputError)
        return c.json({ error: error.message }, error instanceof TooLargeError ? 413 : 400);
      const known = error instanceof HTTPException ? error : undefined;
      if (!known || known.cause) log.error({ err: known?.cause ?? error }, 'A request failed');
      return c.json(
        { error: known?.message ?? 'The server failed. Its log says why.' },
        known?.status ?? 500,
      );
    });
  if (settings.ROLE === 'worker') return app;

  const access = new Access(services);
  for (const api of [
    sessionRoutes,
    historyRoutes,
    checkRoutes,
    loginRoutes,
    operatorRoutes,
    ownerRoutes,
  ])
    app.route('/api/v1', api(services, access));
  app.get('/', async (c) => {
    const github = await services.github();
    return c.html(homePage(Boolean(github), github?.publicUrl ?? new URL(c.req.url).origin));
  });
  app.get('/client.tgz', async (c) => {
    // The address stays the same after an upgrade, so npm must not reuse its copy.
    const headers = { 'Content-Type': 'application/gzip', 'Cache-Control': 'no-store' };
    return c.body(await readFile(packageFile('dist/client.tgz')), 200, headers);
  });
  return app.route('/', webhookRoutes(services)).route('/', setupRoutes(services));
}
