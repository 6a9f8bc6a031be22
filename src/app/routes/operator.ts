import { type Context, Hono } from 'hono';
import { z } from 'zod';
import { clearFailure, parkedJobs } from '../../adapters/store/job-failures.ts';
import { parseJobKey } from '../../adapters/store/owed.ts';
import { loadFigures, saveRepository } from '../../adapters/store/repositories.ts';
import type { RepositoryId } from '../../adapters/store/tables.ts';
import { deleteToken, issueToken, listTokens } from '../../adapters/store/tokens.ts';
import { savedAsJson, totalOf } from '../../core/effect/savings.ts';
import { savedAcross } from '../../core/report/saved.ts';
import type { Services } from '../services.ts';
import type { Access } from './access.ts';
import { jsonBody, type NodeEnv, refuse } from './http.ts';

const TOKENS = '/repos/:owner/:repo/tokens';
const issueSchema = z.object({
  name: z
    .string()
    .regex(/^\P{C}{0,100}$/u, 'at most 100 printable characters')
    .default(''),
});

/** Routes for the operator to manage upload-only tokens and failing jobs, and to see what was saved. */
export function operatorRoutes({ store, queues }: Services, access: Access): Hono<NodeEnv> {
  async function repositoryOf(c: Context<NodeEnv, typeof TOKENS>): Promise<RepositoryId> {
    const caller = await access.identify(c);
    if (caller.type !== 'admin') refuse(403, 'Only ADMIN_TOKEN can manage tokens.');
    const { owner, repo } = c.req.param();
    const repository = await access.repositoryFor(caller, { owner, repo });
    await saveRepository(store, repository);
    return repository.id;
  }

  return new Hono<NodeEnv>()
    .get(TOKENS, async (c) => c.json({ tokens: await listTokens(store, await repositoryOf(c)) }))
    .post(TOKENS, async (c) => {
      const repositoryId = await repositoryOf(c);
      const { name } = await jsonBody(c, issueSchema);
      return c.json(await issueToken(store, { repositoryId, name }), 201);
    })
    .delete(`${TOKENS}/:id`, async (c) => {
      const id = c.req.param('id');
      const tokens = await listTokens(store, await repositoryOf(c));
      if (!tokens.some((token) => token.id === id))
        refuse(404, 'The repository has no token with that id.');
      await deleteToken(store, id);
      return c.json({ revoked: true });
    })
    .get('/saved', async (c) => {
      if ((await access.identify(c)).type !== 'admin')
        refuse(403, 'Only ADMIN_TOKEN can see all repositories.');
      const all = (await loadFigures(store)).flatMap(({ owner, name, savings }) =>
        savings?.length ? { repository: `${owner}/${name}`, savings } : [],
      );
      return c.json({
        isEstimate: true,
        ...totalOf(all.flatMap(({ savings }) => savings)),
        repositories: all.map(({ repository, savings }) => ({
          repository,
          ...savedAsJson(savings),
        })),
        text: savedAcross(all),
      });
    })
    .use('/jobs/*', async (c, next) => {
      if ((await access.identify(c)).type !== 'admin')
        refuse(403, 'Only ADMIN_TOKEN can manage jobs.');
      await next();
    })
    .get('/jobs', async (c) => c.json({ jobs: await parkedJobs(store) }))
    .post('/jobs/retry', async (c) => {
      const asked = await jsonBody(c, z.object({ job: z.string().optional() }));
      const jobs = (await parkedJobs(store))
        .map(({ job }) => job)
        .filter((job) => job === (asked.job ?? job));
      if (asked.job && jobs.length === 0) refuse(404, 'No such job is parked.');
      for (const job of jobs) {
        const { name, id } = parseJobKey(job);
        await clearFailure(store, job);
        await queues[name].add(id);
      }
      return c.json({ retried: jobs });
    });
}
