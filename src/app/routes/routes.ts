import { readFile } from 'node:fs/promises';
import { type Context, Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { routePath } from 'hono/route';
import type { Probot } from 'probot';
import { WEBHOOK_PATH } from '../../adapters/github/website.ts';
import { packageFile } from '../../adapters/package-files.ts';
import { InputError, TooLargeError } from '../../core/base/input-error.ts';
import { isRecord, parseJson } from '../../core/base/json.ts';
import type { Services } from '../services.ts';
import { Access, loginRoutes } from './access.ts';
import { type NodeEnv, refuse, textBody } from './http.ts';
import { monitoringRoutes, operatorRoutes } from './operator.ts';
import { queryRoutes, sessionRoutes } from './sessions.ts';
import { homePage } from './setup-pages.ts';
import { setupRoutes } from './setup.ts';

// GitHub sends no webhook larger than this.
const LARGEST_WEBHOOK_KB = 25 * 1024;

export function routes(services: Services): Hono<NodeEnv> {
  const { settings, metrics, log } = services;
  const app = new Hono<NodeEnv>()
    .use(async (c, next) => {
      const stop = metrics.requestSeconds.startTimer();
      await next();
      stop({ route: routePath(c, -1), status: c.res.status });
    })
    .route('/', monitoringRoutes(services))
    .notFound((c) => c.json({ error: `There is no route ${c.req.method} ${c.req.path}.` }, 404))
    .onError((error, c) => {
      if (error instanceof InputError)
        return c.json({ error: error.message }, error instanceof TooLargeError ? 413 : 400);
      const known = error instanceof HTTPException ? error : undefined;
      if (!known || known.cause) log.error({ err: known?.cause ?? error }, 'A request failed');
      if (known) return c.json({ error: known.message }, known.status);
      return c.json({ error: 'The server failed. Its log says why.' }, 500);
    });
  if (settings.ROLE === 'worker') return app;

  const access = new Access(services);
  for (const api of [sessionRoutes, queryRoutes, loginRoutes, operatorRoutes])
    app.route('/api/v1', api(services, access));
  app.get('/', async (c) => {
    const github = await services.github();
    return c.html(
      homePage(Boolean(github), github?.options.publicUrl ?? new URL(c.req.url).origin),
    );
  });
  app.get('/client.tgz', async (c) => {
    // The address stays the same after an upgrade, so npm must not reuse its copy.
    const headers = { 'Content-Type': 'application/gzip', 'Cache-Control': 'no-store' };
    return c.body(await readFile(packageFile('dist/client.tgz')), 200, headers);
  });
  return app.post(WEBHOOK_PATH, (c) => takeWebhook(c, access)).route('/', setupRoutes(services));
}

/** Replaces Probot's middleware, which has no size limit, shows errors and says 202 after 9 s. */
async function takeWebhook(c: Context<NodeEnv>, access: Access): Promise<Response> {
  const text = await textBody(c, LARGEST_WEBHOOK_KB);
  const { probot } = await access.app();
  const [name, id] = [c.req.header('x-github-event'), c.req.header('x-github-delivery')];
  const signature = c.req.header('x-hub-signature-256');
  if (!name || !id || !signature)
    refuse(400, "GitHub's event, delivery or signature header is missing.");
  if (!text || !(await probot.webhooks.verify(text, signature)))
    refuse(400, 'The signature does not match the webhook secret.');
  const payload = parseJson(text);
  if (!isRecord(payload))
    refuse(400, "The body is not JSON. Set the webhook's content type to application/json.");
  const event = { id, name, payload } as Parameters<Probot['receive']>[0];
  // Probot has logged a failure, and the sweep will have the event delivered again.
  await probot.receive(event).catch(() => refuse(500, 'The event could not be stored.'));
  return c.json({ status: 'ok' });
}
