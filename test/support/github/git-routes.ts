import { Hono } from 'hono';
import { found, refuse } from './refusals.ts';

const branchOf = (c) => c.req.param('ref').replace('heads/', '');
const objectOf = (c) => found(c.var.repo.objects.get(c.req.param('sha')));

/** The files and folders at the top of a tree. */
function topOf(tree, repo) {
  const names = new Set(Object.keys(tree).map((path) => path.split('/')[0]));
  return [...names].map((name) => {
    const below = Object.entries(tree).filter(([path]) => path.startsWith(`${name}/`));
    const subtree = Object.fromEntries(
      below.map(([path, it]) => [path.slice(name.length + 1), it]),
    );
    return tree[name]
      ? { path: name, type: 'blob', ...tree[name] }
      : { path: name, type: 'tree', sha: repo.put(subtree) };
  });
}

export const gitRoutes = new Hono()
  .get('/ref/:ref{.+}', (c) => {
    if (c.var.repo.branches.size === 0) refuse(409, 'Git Repository is empty.');
    const branch = branchOf(c);
    return c.json({ object: { sha: found(c.var.repo.branches.get(branch)) } });
  })
  .get('/commits/:sha', (c) =>
    c.json({ message: objectOf(c).message, tree: { sha: objectOf(c).tree } }),
  )
  .get('/trees/:sha', (c) => {
    if (!c.req.query('recursive'))
      return c.json({ tree: topOf(objectOf(c), c.var.repo), truncated: false });
    if (c.var.repo.isHuge) return c.json({ tree: [], truncated: true });
    const tree = Object.entries(objectOf(c)).map(([path, entry]) => ({
      path,
      type: 'blob',
      ...entry,
    }));
    return c.json({ tree, truncated: false });
  })
  .get('/blobs/:sha', (c) =>
    c.json({ content: Buffer.from(objectOf(c).content).toString('base64') }),
  )
  .post('/trees', async (c) => {
    const { tree, base_tree } = await c.req.json();
    return c.json({ sha: c.var.repo.putTree(tree, base_tree) }, 201);
  })
  .post('/commits', async (c) =>
    c.json(
      { sha: c.var.repo.put({ ...(await c.req.json()), date: new Date().toISOString() }) },
      201,
    ),
  )
  .post('/refs', async (c) => {
    const { ref, sha } = await c.req.json();
    const branch = ref.replace('refs/heads/', '');
    if (c.var.repo.refusesBranches)
      refuse(
        422,
        'Repository rule violations found\n\nCannot create ref due to creations being restricted.',
      );
    if (c.var.repo.branches.has(branch)) refuse(422, 'Reference already exists');
    c.var.repo.branches.set(branch, sha);
    return c.json({ ref }, 201);
  })
  .patch('/refs/:ref{.+}', async (c) => {
    const [{ sha, force }, head] = [
      await c.req.json(),
      found(c.var.repo.branches.get(branchOf(c))),
    ];
    if (!force && !c.var.repo.ancestry(sha).includes(head))
      refuse(422, 'Update is not a fast forward');
    if (c.var.repo.refusesBranches) refuse(422, 'Cannot force-push to this branch');
    c.var.repo.branches.set(branchOf(c), sha);
    return c.json({});
  })
  .delete('/refs/:ref{.+}', (c) => {
    if (!c.var.repo.branches.delete(branchOf(c))) refuse(422, 'Reference does not exist');
    return c.body(null, 204);
  });
