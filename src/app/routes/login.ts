import { type Context, Hono } from 'hono';
import { z } from 'zod';
import type { GitHubApp } from '../../adapters/github/app.ts';
import { pollLogin, startLogin } from '../../adapters/github/device-flow.ts';
import { findToken, issueToken } from '../../adapters/store/credentials.ts';
import { InputError } from '../../core/base/input-error.ts';
import type { Services } from '../services.ts';
import type { Access } from './access.ts';
import { bearerToken, githubIsAway, jsonBody, type NodeEnv, rateLimit } from './http.ts';

// A login polls 12 times a minute, and everyone behind one proxy shares an address.
const REQUESTS_PER_MINUTE = 120;

const pollSchema = z.object({ deviceCode: z.string(), read: z.boolean().default(false) });

function asRefusal(error: unknown): never {
  if (error instanceof InputError) throw error;
  githubIsAway(error);
}

/** GitHub's device flow, which ends in a token of ours that can either upload or read. */
export function loginRoutes({ store }: Services, access: Access): Hono<NodeEnv> {
  const limit = rateLimit(REQUESTS_PER_MINUTE);

  async function admit(c: Context<NodeEnv>): Promise<GitHubApp> {
    await limit(c, c.env.incoming.socket.remoteAddress ?? '');
    return access.app();
  }

  return new Hono<NodeEnv>()
    .post('/login', async (c) => c.json(await startLogin(await admit(c)).catch(asRefusal)))
    .post('/login/token', async (c) => {
      const { deviceCode, read } = await jsonBody(c, pollSchema);
      const person = await pollLogin(await admit(c), deviceCode).catch(asRefusal);
      if (typeof person === 'string') return c.json({ status: person });
      const holder = { userId: person.id, name: person.login, canRead: read };
      const { token } = await issueToken(store, holder);
      return c.json({ status: 'done', token, login: person.login });
    })
    .delete('/login', async (c) => {
      const row = await findToken(store, bearerToken(c) ?? '');
      // A repository's token may be in use elsewhere, so it is the operator's to revoke.
      if (row?.userId) await store.deleteFrom('tokens').where('id', '=', row.id).execute();
      return c.json({ revoked: Boolean(row?.userId) });
    });
}
