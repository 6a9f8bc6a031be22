import { Hono } from 'hono';
import { found } from './refusals.ts';

/** An installation exists while a repository has its id. */
export function installationRoutes(github, requireAppToken, installationOf) {
  return new Hono()
    .get('/app/installations', (c) => {
      requireAppToken(c);
      const installed = github.repositories.filter((it) => it.installationId);
      const owners = new Map(installed.map((it) => [it.installationId, it.owner]));
      return c.json([...owners].map(([id, login]) => ({ id, account: { login } })));
    })
    .get('/installation/repositories', (c) => {
      const id = found(installationOf(c));
      const all = github.repositories.filter((it) => it.installationId === id);
      const [size, page] = [
        Number(c.req.query('per_page') ?? 30),
        Number(c.req.query('page') ?? 1),
      ];
      const next = new URL(`?per_page=${size}&page=${page + 1}`, c.req.url);
      if (page * size < all.length) c.header('link', `<${next.href}>; rel="next"`);
      const repositories = all.slice((page - 1) * size, page * size);
      return c.json({ total_count: all.length, repositories });
    });
}
