import { Hono } from 'hono';
import { takeSnapshot } from '../../adapters/github/snapshot.ts';
import { writableBy } from '../../adapters/github/writable.ts';
import { storedRepositories } from '../../adapters/store/repositories.ts';
import type { Selection } from '../../core/ask/history.ts';
import { QUERIES, type QueryName } from '../../core/ask/queries.ts';
import { ownerStatus } from '../../core/report/owner.ts';
import { checkServer } from '../checks.ts';
import { loadHistory } from '../history.ts';
import { scopeOf, type Services } from '../services.ts';
import type { Access } from './access.ts';
import { githubIsAway, jsonBody, type NodeEnv, rateLimit, refuse } from './http.ts';

const CANNOT_READ = 'That token cannot read. Run `harnessmith login --read`.';

/** The routes that only read. None writes, and none asks the model for a judgement. */
export function queryRoutes(services: Services, access: Access): Hono<NodeEnv> {
  const limits = { history: rateLimit(60), owner: rateLimit(20), checks: rateLimit(10) };
  const app = new Hono<NodeEnv>();

  // The queries behind `--remote`.
  app.post('/repos/:owner/:repo/history/:query', async (c) => {
    const name = c.req.param('query');
    const caller = await access.identify(c, limits.history);
    if (!caller.canRead) refuse(403, CANNOT_READ);
    const names = Object.keys(QUERIES);
    if (!names.includes(name)) refuse(404, `The queries are ${names.join(', ')}.`);
    const query = QUERIES[name as QueryName];
    const input = await jsonBody(c, query.input);

    const installed = await access.repositoryFor(c, caller);
    const repository = await (await access.app()).open(installed).catch(githubIsAway);
    const snapshot = repository && (await takeSnapshot(repository).catch(githubIsAway));
    if (!snapshot) refuse(409, 'The repository is empty or archived.');
    const uploader = snapshot.harness.settings.history === 'team' ? undefined : caller.uploader;
    const { session, since, search } = input as Selection;
    const { db } = scopeOf(services, installed.id);
    const history = await loadHistory({ db, snapshot }, { session, since, search }, uploader);
    // The answer goes to the caller's terminal and not to GitHub, so people may be quoted.
    return c.json(await query.run({ ...history, to: 'terminal' }, input));
  });

  // A person gets the repositories for which `status --remote` would answer them.
  app.get('/owners/:owner/status', async (c) => {
    const owner = c.req.param('owner');
    const { isAdmin, canRead, person } = await access.identify(c, limits.owner);
    if (!isAdmin && !canRead) refuse(403, CANNOT_READ);
    const isName = /^\w[\w-]*$/.test(owner);
    if (!isName) refuse(400, 'The owner must be an account on GitHub, such as acme.');
    const filter = { owner, removedAt: null };
    const all = await storedRepositories(services.store, filter, 'summary', 'savings');
    const mine = person
      ? await writableBy(await access.app(), person, all).catch(githubIsAway)
      : all;
    return c.json(ownerStatus(owner, mine));
  });

  // For `doctor --live`: what only the App's credentials can read.
  return app.get('/repos/:owner/:repo/checks', async (c) => {
    const repository = await access.repositoryFor(c, await access.identify(c, limits.checks));
    const checks = await checkServer(services, await access.app(), [repository], 'public');
    return c.json({ checks });
  });
}
