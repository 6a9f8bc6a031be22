import { Hono } from 'hono';
import { openRepository } from '../../adapters/github/app.ts';
import { takeSnapshot } from '../../adapters/github/snapshot.ts';
import type { Selection } from '../../core/ask/history.ts';
import { QUERIES, type QueryName } from '../../core/ask/queries.ts';
import { loadHistory } from '../history.ts';
import type { Services } from '../services.ts';
import type { Access } from './access.ts';
import { githubIsAway, jsonBody, type NodeEnv, rateLimit, refuse, requireGitHub } from './http.ts';

const QUERIES_PER_MINUTE = 60;

/** The queries behind `--remote`, for a token from `login --read`. No model, and no writes. */
export function historyRoutes(services: Services, access: Access): Hono<NodeEnv> {
  const limit = rateLimit(QUERIES_PER_MINUTE);

  return new Hono<NodeEnv>().post('/repos/:owner/:repo/history/:query', async (c) => {
    const { query: name, ...repo } = c.req.param();
    const caller = await access.identify(c);
    if (caller.type !== 'person' || !caller.canRead)
      refuse(403, 'That token cannot read. Run `harnessmith login --read`.');
    await limit(c, caller.uploader);
    if (!Object.hasOwn(QUERIES, name))
      refuse(404, `The queries are ${Object.keys(QUERIES).join(', ')}.`);
    const query = QUERIES[name as QueryName];
    const input = await jsonBody(c, query.input);

    const { probot } = await requireGitHub(services);
    const installed = await access.repositoryFor(caller, repo);
    const repository = await openRepository(probot, installed).catch(githubIsAway);
    const snapshot =
      (repository && (await takeSnapshot(repository).catch(githubIsAway))) ??
      refuse(409, 'The repository is empty or archived.');
    const uploader = snapshot.harness.settings.history === 'team' ? undefined : caller.uploader;
    const { session, since, search } = input as Selection;
    const selection = { session, since, search };
    const history = await loadHistory(services.store, snapshot, selection, uploader);
    // The answer goes to the caller's terminal and not to GitHub, so people may be quoted.
    return c.json(await query.run({ ...history, to: 'terminal' }, input));
  });
}
