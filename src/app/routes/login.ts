import { type Context, Hono } from 'hono';
import { z } from 'zod';
import { DeviceFlow } from '../../adapters/github/device-flow.ts';
import { deleteToken, findToken, issueToken } from '../../adapters/store/tokens.ts';
import { InputError } from '../../core/base/input-error.ts';
import type { Services } from '../services.ts';
import {
  bearerToken,
  githubIsAway,
  jsonBody,
  type NodeEnv,
  rateLimit,
  requireGitHub,
} from './http.ts';

// A login polls 12 times a minute, and everyone behind one proxy shares an address.
const REQUESTS_PER_MINUTE = 120;

/** GitHub's device flow, which ends in a token of ours that can either upload or read. */
export function loginRoutes(services: Services): Hono<NodeEnv> {
  const { store, settings } = services;
  const limit = rateLimit(REQUESTS_PER_MINUTE);
  let flow: DeviceFlow | undefined;

  async function withFlow<T>(
    c: Context<NodeEnv>,
    step: (flow: DeviceFlow) => Promise<T>,
  ): Promise<T> {
    await limit(c, c.env.incoming.socket.remoteAddress ?? '');
    flow ??= new DeviceFlow((await requireGitHub(services)).probot, settings.githubApiUrl);
    return step(flow).catch((error: unknown) =>
      error instanceof InputError ? Promise.reject(error) : githubIsAway(error),
    );
  }

  return new Hono<NodeEnv>()
    .post('/login', async (c) => c.json(await withFlow(c, (it) => it.start())))
    .post('/login/token', async (c) => {
      const { deviceCode, read } = await jsonBody(
        c,
        z.object({ deviceCode: z.string(), read: z.boolean().default(false) }),
      );
      const person = await withFlow(c, (it) => it.poll(deviceCode));
      if (typeof person === 'string') return c.json({ status: person });
      const { token } = await issueToken(store, {
        userId: person.id,
        name: person.login,
        canRead: read,
      });
      return c.json({ status: 'done', token, login: person.login });
    })
    .delete('/login', async (c) => {
      const row = await findToken(store, bearerToken(c) ?? '');
      // A repository's token may be in use elsewhere, so it is the operator's to revoke.
      if (row?.userId) await deleteToken(store, row.id);
      return c.json({ revoked: Boolean(row?.userId) });
    });
}
