import { Hono } from 'hono';
import { found, refuse } from './refusals.ts';

export const actionRoutes = new Hono()
  .get('/permissions/workflow', (c) => {
    if (!c.var.repo.permissions[c.var.user.login]?.isAdmin) refuse(403, 'Resource not accessible');
    return c.json({ can_approve_pull_request_reviews: !c.var.repo.refusesActions });
  })
  .get('/runs', (c) => {
    const workflow_runs = c.var.repo.runs.filter((run) => run.conclusion === c.req.query('status'));
    return c.json({ total_count: workflow_runs.length, workflow_runs });
  })
  .get('/runs/:id/attempts/:attempt/jobs', (c) => {
    const { id, attempt } = c.req.param();
    const { jobs } = found(
      c.var.repo.runs.find((run) => run.id === Number(id) && run.run_attempt === Number(attempt)),
    );
    c.header('x-ratelimit-remaining', String(c.var.repo.requestsLeft));
    c.header('x-ratelimit-reset', String(Math.round(Date.now() / 1000) + 3600));
    return c.json({ total_count: jobs.length, jobs });
  })
  .get('/jobs/:id/logs', (c) => {
    const job = c.var.repo.runs
      .flatMap(({ jobs }) => jobs)
      .find(({ id }) => id === Number(c.req.param('id')));
    job.downloads = (job.downloads ?? 0) + 1;
    if (typeof job.log === 'number') refuse(job.log, 'Server Error');
    return c.req.query('signed') ? c.text(job.log) : c.redirect(`${c.req.url}?signed=1`);
  });
