import { Hono } from 'hono';
import { paged } from './pages.ts';
import { found, refuse } from './refusals.ts';

const pullOf = (c) => found(c.var.repo.pulls[c.req.param('number') - 1]);

export const pullRoutes = new Hono()
  .get('/', (c) => {
    const { head, state = 'open' } = c.req.query();
    const pulls = c.var.repo.pulls
      .filter((pull) => !head || head === `${c.var.repo.owner}:${pull.head.ref}`)
      .filter((pull) => state === 'all' || state === pull.state);
    const newestFirst = pulls.toReversed();
    if (c.req.query('sort') === 'updated')
      newestFirst.sort((a, b) => Date.parse(b.updated_at) - Date.parse(a.updated_at));
    return paged(c, newestFirst);
  })
  .get('/comments', (c) => {
    const comments = c.var.repo.pulls.flatMap((pull) => pull.inline);
    return paged(
      c,
      comments.filter(({ updated_at }) => updated_at >= c.req.query('since')),
    );
  })
  .get('/:number/reviews', (c) => paged(c, pullOf(c).reviews))
  .get('/:number/comments', (c) => paged(c, pullOf(c).inline))
  .post('/', async (c) => {
    const { pulls, branches } = c.var.repo;
    const { head, base, ...fields } = await c.req.json();
    if (!branches.has(head) || !branches.has(base)) refuse(422, 'No such branch');
    if (fields.title.length > 256 || fields.body.length > 65_536) refuse(422, 'Too long');
    if (pulls.some((pull) => pull.head.ref === head && pull.state === 'open'))
      refuse(422, 'A pull request already exists');
    if (c.var.user.login === 'github-actions[bot]' && c.var.repo.refusesActions)
      refuse(403, 'GitHub Actions is not permitted to create or approve pull requests.');
    return c.json(c.var.repo.addPull(head, base, { ...fields, user: c.var.user }), 201);
  })
  .get('/:number', (c) => {
    const pull = c.var.repo.refresh(pullOf(c));
    return c.json({
      ...pull,
      mergeable: pull.state === 'open' ? !c.var.repo.conflicts(pull) : null,
    });
  })
  .get('/:number/commits', (c) =>
    c.json(pullOf(c).commits ?? [{ sha: pullOf(c).head.sha, commit: { message: 'Edit' } }]),
  )
  .get('/:number/files', (c) => c.json(c.var.repo.refresh(pullOf(c)).files))
  .patch('/:number', async (c) => {
    const { base, ...fields } = await c.req.json();
    if (base) pullOf(c).base.ref = base;
    return c.json(Object.assign(pullOf(c), fields));
  })
  .post('/:number/requested_reviewers', async (c) => {
    const { reviewers = [], team_reviewers = [] } = await c.req.json();
    if (reviewers.some((login) => !c.var.repo.permissions[login]))
      refuse(422, 'Reviews may only be requested from collaborators');
    if (team_reviewers.length > 0 && c.var.repo.hidesTeams)
      refuse(422, "Validation Failed: Could not resolve to a node with the global id of 'T_1'.");
    const pull = pullOf(c);
    pull.reviewers = [...new Set([...(pull.reviewers ?? []), ...reviewers])];
    pull.teams = [...new Set([...(pull.teams ?? []), ...team_reviewers])];
    return c.json(pull, 201);
  });
