import { Hono } from 'hono';
import { paged } from './pages.ts';
import { found, refuse } from './refusals.ts';

export const BOT = { id: 42, login: 'harnessmith[bot]', type: 'Bot' };

export const ACTIONS = { id: 43, login: 'github-actions[bot]', type: 'Bot' };

const issueOf = (c) => found(c.var.repo.thread(Number(c.req.param('number'))));

async function textIn(c) {
  const fields = await c.req.json();
  return fields.body.length > 65_536 ? refuse(422, 'Body is too long') : fields;
}

export const issueRoutes = new Hono()
  .get('/', (c) => {
    const { creator, state, labels } = c.req.query();
    const issues = c.var.repo.issues
      .filter((it) => !creator || it.user.login === creator)
      .filter((it) => !labels || it.labelNames?.includes(labels))
      .map((it) => ({ ...it, labels: (it.labelNames ?? []).map((name) => ({ name })) }));
    return paged(c, issues.filter((it) => state === 'all' || it.state === state).reverse());
  })
  .get('/comments', (c) => {
    const { pulls, issues } = c.var.repo;
    const comments = [...pulls, ...issues].flatMap(({ number, head, conversation }) =>
      conversation.map((it) => ({
        ...it,
        issue_url: `${c.req.url.split('/issues/')[0]}/issues/${number}`,
        html_url: `${c.var.repo.toJSON().html_url}/${head ? 'pull' : 'issues'}/${number}#issuecomment-${it.id}`,
      })),
    );
    return paged(
      c,
      comments.sort((a, b) => b.id - a.id),
    );
  })
  .post('/', async (c) =>
    c.json(c.var.repo.addIssue({ ...(await textIn(c)), user: c.var.user }), 201),
  )
  .get('/:number', (c) => c.json(issueOf(c)))
  .patch('/:number', async (c) => c.json(Object.assign(issueOf(c), await textIn(c))))
  .post('/:number/labels', async (c) =>
    c.json((issueOf(c).labelNames = (await c.req.json()).labels)),
  )
  .get('/:number/comments', (c) => c.json(issueOf(c).conversation))
  .post('/:number/comments', async (c) =>
    c.json(c.var.repo.addComment(issueOf(c), (await textIn(c)).body, c.var.user), 201),
  )
  .post('/comments/:id/reactions', async (c) => {
    const comments = [...c.var.repo.pulls, ...c.var.repo.issues].flatMap((it) => it.conversation);
    found(comments.find(({ id }) => id === Number(c.req.param('id')))).reaction = (
      await c.req.json()
    ).content;
    return c.json({}, 201);
  });
