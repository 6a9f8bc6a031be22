import { type Context, Hono } from 'hono';
import { sql } from 'kysely';
import { Gauge, Registry } from 'prom-client';
import { z } from 'zod';
import { issueToken } from '../../adapters/store/credentials.ts';
import { clearFailure, type JobName, parkedJobs } from '../../adapters/store/owed.ts';
import { type RepositoryStore, storedRepositories } from '../../adapters/store/repositories.ts';
import { TRENDS } from '../../core/ask/rates.ts';
import { savedAsJson, totalOf } from '../../core/effect/savings.ts';
import { savedAcross } from '../../core/report/saved.ts';
import { adopt, type Services } from '../services.ts';
import type { Access } from './access.ts';
import { bearerToken, isSameSecret, jsonBody, type NodeEnv, refuse } from './http.ts';

const TOKENS = '/repos/:owner/:repo/tokens';
const label = z.string().regex(/^\P{C}{0,100}$/u, 'at most 100 printable characters');

/** Routes for the operator to manage upload-only tokens and failing jobs, and to see what was saved. */
export function operatorRoutes(services: Services, access: Access): Hono<NodeEnv> {
  const { store, queues } = services;
  async function admin(c: Context, task: string): ReturnType<Access['identify']> {
    const caller = await access.identify(c);
    return caller.isAdmin ? caller : refuse(403, `Only ADMIN_TOKEN can ${task}.`);
  }

  async function repositoryOf(c: Context): Promise<RepositoryStore> {
    const repository = await access.repositoryFor(c, await admin(c, 'manage tokens'));
    return (await adopt(services, repository)).db;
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

/** Health checks and metrics. A process with the `worker` role serves these routes too. */
export function monitoringRoutes(services: Services): Hono<NodeEnv> {
  const { settings, store, github, isQueueUp } = services;
  async function health(c: Context, needsApp: boolean): Promise<Response> {
    const fault = (error: string): Response => c.json({ error }, 503);
    const isStoreUp = await sql`select 1`.execute(store).catch(() => undefined);
    if (!isStoreUp) return fault('The database is unreachable.');
    if (!isQueueUp()) return fault('Redis is unreachable.');
    if (needsApp && !(await github())) return fault('The GitHub App is not registered yet.');
    return c.json({ status: 'ok' });
  }
  return new Hono<NodeEnv>()
    .get('/healthz', (c) => health(c, false))
    .get('/readyz', (c) => health(c, true))
    .get('/metrics', async (c) => {
      const secrets = [settings.METRICS_TOKEN, settings.ADMIN_TOKEN];
      if (!secrets.some((secret) => isSameSecret(bearerToken(c), secret)))
        refuse(401, 'Send METRICS_TOKEN or ADMIN_TOKEN, as "Authorization: Bearer TOKEN".');
      const registry = await scrape(services);
      return c.text(await registry.metrics(), 200, { 'Content-Type': registry.contentType });
    });
}

/** The gauges are rebuilt for each scrape, so that an unknown value is absent and not stale. */
async function scrape({ metrics, store, queues, isQueueUp }: Services): Promise<Registry> {
  const registry = new Registry();
  for (const histogram of Object.values(metrics)) registry.registerMetric(histogram);
  const gauge = (name: string, help: string, labelNames = ['repository', 'repository_id']): Gauge =>
    new Gauge({ name: `harnessmith_${name}`, help, labelNames, registers: [registry] });

  gauge('parked_jobs', 'Jobs that keep failing.', []).set((await parkedJobs(store)).length);
  const jobs = gauge('jobs', 'Jobs in a queue.', ['queue', 'state']);
  for (const [queue, { count }] of isQueueUp() ? Object.entries(queues) : [])
    for (const [state, value] of Object.entries(await count())) jobs.set({ queue, state }, value);

  const help = 'When the newest session behind the trends ended.';
  const observed = gauge('trends_observed_timestamp_seconds', help);
  const gauges = Object.entries(TRENDS).map(([name, [hits, of]]) => ({
    name: name as keyof typeof TRENDS,
    ratio: gauge(`${name}_ratio`, `In the window: ${hits}, out of ${of}.`),
    denominator: gauge(`${name}_denominator`, `In the window: ${of}.`),
  }));
  const installed = await storedRepositories(store, { removedAt: null }, 'trends');
  for (const { id, owner, name, trends } of installed) {
    if (!trends) continue;
    const labels = { repository: `${owner}/${name}`, repository_id: id };
    observed.set(labels, Date.parse(trends.observedAt) / 1000);
    for (const it of gauges.filter((trend) => trends.tallies[trend.name].of > 0)) {
      const { hits, of } = trends.tallies[it.name];
      it.ratio.set(labels, hits / of);
      it.denominator.set(labels, of);
    }
  }
  return registry;
}
