import { Hono } from 'hono';
import { writableBy } from '../../adapters/github/writable.ts';
import { loadSummaries } from '../../adapters/store/owners.ts';
import { ownerStatus } from '../../core/report/owner.ts';
import type { Services } from '../services.ts';
import type { Access } from './access.ts';
import { githubIsAway, type NodeEnv, rateLimit, refuse, requireGitHub } from './http.ts';

const QUERIES_PER_MINUTE = 20;

/** `status --owner`. A person gets the repositories for which `status --remote` would answer them. */
export function ownerRoutes(services: Services, access: Access): Hono<NodeEnv> {
  const limit = rateLimit(QUERIES_PER_MINUTE);

  return new Hono<NodeEnv>().get('/owners/:owner/status', async (c) => {
    const owner = c.req.param('owner');
    const caller = await access.identify(c);
    if (caller.type !== 'admin' && !(caller.type === 'person' && caller.canRead))
      refuse(403, 'That token cannot read. Run `harnessmith login --read`.');
    if (!/^\w[\w-]*$/.test(owner))
      refuse(400, 'The owner must be an account on GitHub, such as acme.');
    await limit(c, caller.uploader);
    const all = await loadSummaries(services.store, owner);
    if (caller.type === 'admin') return c.json(ownerStatus(owner, all));
    const { probot } = await requireGitHub(services);
    const own = await writableBy(probot, caller.person, all).catch(githubIsAway);
    return c.json(ownerStatus(owner, own));
  });
}
