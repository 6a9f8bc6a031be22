import { Hono } from 'hono';
import { found, refuse } from './refusals.ts';

const branchOf = (c) => c.req.param('ref').replace('heads/', '');
const objectOf = (c) => found(c.var.repo.objects.get(c.req.param('sha')));

/** The files and folders of a tree, each folder before what is in it. */
function entriesOf(tree, repo, isRecursive, above = '') {
  const folders = new Map();
  const files = Object.entries(tree).flatMap(([path, it]) => {
    const [name, ...rest] = path.split('/');
    if (rest.length > 0) {
      folders.set(name, Object.assign(folders.get(name) ?? {}, { [rest.join('/')]: it }));
      return [];
    }
    const size = Buffer.byteLength(repo.objects.get(it.sha)?.content ?? '');
    return { path: above + path, type: 'blob', size, ...it };
  });
  const below = [...folders].flatMap(([name, subtree]) => [
    { path: above + name, type: 'tree', sha: repo.put(subtree) },
    ...(isRecursive ? entriesOf(subtree, repo, true, `${above}${name}/`) : []),
  ]);
  return [...files, ...below];
}

/** GraphQL's `createCommitOnBranch`, which signs for anyone and knows no file modes. */
export function commitOnBranch(repo, { branch, expectedHeadOid, message, fileChanges }) {
  if (repo.branches.get(branch.branchName) !== expectedHeadOid)
    return { errors: [{ type: 'STALE_DATA', message: 'Expected branch to point elsewhere' }] };
  const entries = fileChanges.additions.map(({ path, contents }) => ({
    path,
    mode: '100644',
    content: Buffer.from(contents, 'base64').toString(),
  }));
  const gone = fileChanges.deletions.map(({ path }) => ({ path, sha: null }));
  const tree = repo.putTree([...entries, ...gone], repo.objects.get(expectedHeadOid).tree);
  const oid = repo.put({
    message: `${message.headline}\n\n${message.body}`,
    tree,
    parents: [expectedHeadOid],
    verification: { verified: true },
  });
  repo.branches.set(branch.branchName, oid);
  return { data: { createCommitOnBranch: { commit: { oid, tree: { oid: tree } } } } };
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
  .get('/matching-refs/:ref{.+}', (c) => {
    const { branches, refs } = c.var.repo;
    const all = [...[...branches].map(([name, sha]) => [`refs/heads/${name}`, sha]), ...refs];
    const matching = all.filter(([ref]) => ref.startsWith(`refs/${c.req.param('ref')}`));
    return c.json(matching.map(([ref, sha]) => ({ ref, object: { sha } })));
  })
  .get('/trees/:sha', (c) => {
    const [{ repo }, object, isRecursive] = [c.var, objectOf(c), c.req.query('recursive')];
    if (isRecursive && repo.isHuge) return c.json({ tree: [], truncated: true });
    // A commit stands for its tree.
    const tree = object.parents ? repo.objects.get(object.tree) : object;
    return c.json({ tree: entriesOf(tree, repo, isRecursive), truncated: false });
  })
  .get('/blobs/:sha', (c) =>
    c.req.header('accept').includes('.raw')
      ? c.body(objectOf(c).content)
      : c.json({ content: Buffer.from(objectOf(c).content).toString('base64') }),
  )
  .post('/trees', async (c) => {
    const { tree, base_tree } = await c.req.json();
    return c.json({ sha: c.var.repo.putTree(tree, base_tree) }, 201);
  })
  .post('/commits', async (c) => {
    const verification = { verified: c.var.user.type === 'Bot' };
    const commit = { ...(await c.req.json()), verification, date: new Date().toISOString() };
    return c.json({ ...commit, sha: c.var.repo.put(commit), tree: { sha: commit.tree } }, 201);
  })
  .post('/refs', async (c) => {
    const { ref, sha } = await c.req.json();
    const branch = ref.replace('refs/heads/', '');
    if (c.var.repo.refusesUnsigned) refuse(422, 'Commits must have verified signatures.');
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
