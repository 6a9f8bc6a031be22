import { type Context, Hono } from 'hono';
import { z } from 'zod';
import { saveRepository } from '../../adapters/store/repositories.ts';
import type { RepositoryId } from '../../adapters/store/tables.ts';
import { deleteToken, issueToken, listTokens } from '../../adapters/store/tokens.ts';
import type { Services } from '../services.ts';
import type { Access } from './access.ts';
import { jsonBody, type NodeEnv, refuse } from './http.ts';

const PATH = '/repos/:owner/:repo/tokens';
const issueSchema = z.object({
  name: z
    .string()
    .regex(/^\P{C}{0,100}$/u, 'at most 100 printable characters')
    .default(''),
});

/** Routes for the operator to manage a repository's upload-only tokens. */
export function tokenRoutes({ store }: Services, access: Access): Hono<NodeEnv> {
  async function repositoryOf(c: Context<NodeEnv, typeof PATH>): Promise<RepositoryId> {
    const caller = await access.identify(c);
    if (caller.type !== 'admin') refuse(403, 'Only ADMIN_TOKEN can manage tokens.');
    const { owner, repo } = c.req.param();
    const repository = await access.repositoryFor(caller, { owner, repo });
    await saveRepository(store, repository);
    return repository.id;
  }

  return new Hono<NodeEnv>()
    .get(PATH, async (c) => c.json({ tokens: await listTokens(store, await repositoryOf(c)) }))
    .post(PATH, async (c) => {
      const repositoryId = await repositoryOf(c);
      const { name } = await jsonBody(c, issueSchema);
      return c.json(await issueToken(store, { repositoryId, name }), 201);
    })
    .delete(`${PATH}/:id`, async (c) => {
      const id = c.req.param('id');
      const tokens = await listTokens(store, await repositoryOf(c));
      if (!tokens.some((token) => token.id === id))
        refuse(404, 'The repository has no token with that id.');
      await deleteToken(store, id);
      return c.json({ revoked: true });
    });
}
