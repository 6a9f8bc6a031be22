import { type Context, Hono } from 'hono';
import { z } from 'zod';
import { issueToken } from '../../adapters/store/credentials.ts';
import { clearFailure, type JobName, parkedJobs } from '../../adapters/store/owed.ts';
import { saveRepository, storedRepositories } from '../../adapters/store/repositories.ts';
import { RepositoryStore } from '../../adapters/store/repository-store.ts';
import { savedAsJson, totalOf } from '../../core/effect/savings.ts';
import { savedAcross } from '../../core/report/saved.ts';
import type { Services } from '../services.ts';
import type { Access } from './access.ts';
import { jsonBody, type NodeEnv, refuse } from './http.ts';

const TOKENS = '/repos/:owner/:repo/tokens';
const label = z.string().regex(/^\P{C}{0,100}$/u, 'at most 100 printable characters');

/** Routes for the operator to manage upload-only tokens and failing jobs, and to see what was saved. */
export function operatorRoutes({ store, queues }: Services, access: Access): Hono<NodeEnv> {
  async function admin(c: Context, task: string): ReturnType<Access['identify']> {
    const caller = await access.identify(c);
    return caller.isAdmin ? caller : refuse(403, `Only ADMIN_TOKEN can ${task}.`);
  }

  async function repositoryOf(c: Context): Promise<RepositoryStore> {
    const repository = await access.repositoryFor(c, await admin(c, 'manage tokens'));
    await saveRepository(store, repository);
    return new RepositoryStore(store, repository.id);
  }

  return new Hono<NodeEnv>()
    .get(TOKENS, async (c) => {
      const tokens = (await repositoryOf(c)).tokens.select().orderBy('createdAt');
      return c.json({ tokens: await tokens.select(['id', 'name', 'createdAt']).execute() });
    })
    .post(TOKENS, async (c) => {
      const repositoryId = (await repositoryOf(c)).id;
      const { name } = await jsonBody(c, z.object({ name: label.default('') }));
      return c.json(await issueToken(store, { repositoryId, name }), 201);
    })
    .delete(`${TOKENS}/:id`, async (c) => {
      const count = await (await repositoryOf(c)).tokens.delete({ id: c.req.param('id') });
      if (count === 0) refuse(404, 'The repository has no token with that id.');
      return c.json({ revoked: true });
    })
    .get('/saved', async (c) => {
      await admin(c, 'see all repositories');
      const installed = await storedRepositories(store, { removedAt: null }, 'savings');
      const all = installed.flatMap(({ owner, name, savings }) =>
        savings?.length ? { repository: `${owner}/${name}`, savings } : [],
      );
      const repositories = all.map(({ savings, ...it }) => ({ ...it, ...savedAsJson(savings) }));
      const total = totalOf(all.flatMap(({ savings }) => savings));
      return c.json({ isEstimate: true, ...total, repositories, text: savedAcross(all) });
    })
    .use('/jobs/*', (c, next) => admin(c, 'manage jobs').then(next))
    .get('/jobs', async (c) => c.json({ jobs: await parkedJobs(store) }))
    .post('/jobs/retry', async (c) => {
      const asked = await jsonBody(c, z.object({ job: z.string().optional() }));
      const parked = (await parkedJobs(store)).map(({ job }) => job);
      const jobs = parked.filter((job) => job === (asked.job ?? job));
      if (asked.job && jobs.length === 0) refuse(404, 'No such job is parked.');
      for (const job of jobs) {
        const [name, id] = job.split('-') as [JobName, string];
        await clearFailure(store, job);
        await queues[name].add(id);
      }
      return c.json({ retried: jobs });
    });
}
