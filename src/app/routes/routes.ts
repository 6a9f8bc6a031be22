import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { sql } from 'kysely';
import { WEBHOOK_PATH } from '../../adapters/github/manifest.ts';
import { InputError, TooLargeError } from '../../core/input-error.ts';
import type { Services } from '../services.ts';
import { Access } from './access.ts';
import { historyRoutes } from './history.ts';
import { type NodeEnv, requireGitHub } from './http.ts';
import { loginRoutes } from './login.ts';
import { metricsRoutes } from './metrics.ts';
import { setupRoutes } from './setup.ts';
import { tokenRoutes } from './tokens.ts';
import { uploadRoutes } from './uploads.ts';

export function routes(services: Services, setupKey: string): Hono<NodeEnv> {
  const access = new Access(services);
  return new Hono<NodeEnv>()
    .get('/healthz', async (c) => {
      await sql`select 1`.execute(services.store);
      return services.isQueueUp()
        ? c.json({ status: 'ok' })
        : c.json({ error: 'Redis is unreachable.' }, 503);
    })
    .post(WEBHOOK_PATH, async (c) => {
      const { receiveWebhook } = await requireGitHub(services);
      await receiveWebhook(c.env.incoming, c.env.outgoing);
      return RESPONSE_ALREADY_SENT;
    })
    .route('/api/v1', uploadRoutes(services, access))
    .route('/api/v1', loginRoutes(services))
    .route('/api/v1', tokenRoutes(services, access))
    .route('/api/v1', historyRoutes(services, access))
    .route('/', metricsRoutes(services))
    .route('/', setupRoutes(services, setupKey))
    .notFound((c) => c.json({ error: `There is no route ${c.req.method} ${c.req.path}.` }, 404))
    .onError((error, c) => {
      if (error instanceof InputError) {
        return c.json({ error: error.message }, error instanceof TooLargeError ? 413 : 400);
      }
      const known = error instanceof HTTPException ? error : undefined;
      if (!known || known.cause)
        services.log.error({ err: known?.cause ?? error }, 'A request failed');
      return c.json(
        { error: known?.message ?? 'The server failed. Its log says why.' },
        known?.status ?? 500,
      );
    });
}
