import { Hono } from 'hono';
import { checkServer } from '../checks.ts';
import type { Services } from '../services.ts';
import type { Access } from './access.ts';
import { type NodeEnv, rateLimit, requireGitHub } from './http.ts';

/** For `doctor --live`: what only the App's credentials can read. */
export function checkRoutes(services: Services, access: Access): Hono<NodeEnv> {
  const limit = rateLimit(10);
  return new Hono<NodeEnv>().get('/repos/:owner/:repo/checks', async (c) => {
    const caller = await access.identify(c);
    await limit(c, caller.uploader);
    const repository = await access.repositoryFor(caller, c.req.param());
    const { probot } = await requireGitHub(services);
    return c.json({ checks: await checkServer(services, probot, [repository], 'public') });
  });
}
