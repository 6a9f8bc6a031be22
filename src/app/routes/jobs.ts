import { Hono } from 'hono';
import { z } from 'zod';
import { clearFailure, parkedJobs } from '../../adapters/store/job-failures.ts';
import { parseJobKey } from '../jobs/job-key.ts';
import type { Services } from '../services.ts';
import type { Access } from './access.ts';
import { jsonBody, type NodeEnv, refuse } from './http.ts';

/** Routes for the operator to list and retry the jobs that keep failing. */
export function jobRoutes({ store, queues }: Services, access: Access): Hono<NodeEnv> {
  return new Hono<NodeEnv>()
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
