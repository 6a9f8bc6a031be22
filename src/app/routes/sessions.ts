import { setTimeout } from 'node:timers/promises';
import { Hono } from 'hono';
import { LRUCache } from 'lru-cache';
import type { InstalledRepository } from '../../adapters/github/app.ts';
import { kinshipOf } from '../../adapters/github/remote.ts';
import { settingsOf, takeSnapshot } from '../../adapters/github/snapshot.ts';
import { writableBy } from '../../adapters/github/writable.ts';
import { jobKey } from '../../adapters/store/owed.ts';
import { storedRepositories } from '../../adapters/store/repositories.ts';
import { forgetSessions } from '../../adapters/store/retention.ts';
import { readUpload } from '../../adapters/upload-reader.ts';
import { findSession, type Selection } from '../../core/ask/history.ts';
import { QUERIES, type QueryName } from '../../core/ask/queries.ts';
import { NOTHING_SENT, type ParsedSettings, wordsToRedact } from '../../core/harness/settings.ts';
import { pullNumberIn } from '../../core/record/reviews.ts';
import { ownerStatus } from '../../core/report/owner.ts';
import { MAX_TRANSCRIPT_BYTES, tooLarge } from '../../core/sessions/lines.ts';
import { checkServer } from '../checks.ts';
import { loadHistory } from '../facts.ts';
import { takeSession } from '../jobs/intake.ts';
import { adopt, scopeOf, type Services } from '../services.ts';
import type { Access } from './access.ts';
import { bodyOf, githubIsAway, jsonBody, type NodeEnv, rateLimit, refuse } from './http.ts';

const SHORTEST_PREFIX = 8;
const MOST_REMOTES = 10;
const TOO_SHORT = `Deleting takes the whole id, or at least its first ${SHORTEST_PREFIX} characters.`;
const CANNOT_READ = 'That token cannot read. Run `harnessmith login --read`.';
const TAKEN =
  "Someone else uploaded this session, and only they can replace it. If that was this repository's earlier token, revoke it first.";

export function sessionRoutes(services: Services, access: Access): Hono<NodeEnv> {
  const limit = rateLimit(services.settings.UPLOADS_PER_MINUTE);
  // Reading the settings for each upload of a batch would use up GitHub's rate limit.
  const recentSettings = new LRUCache<string, ParsedSettings>({ max: 1000, ttl: 5000 });
  const readSettings = async (repository: InstalledRepository): Promise<ParsedSettings> => {
    const remote = (await access.app()).remote(repository);
    const parsed = await remote.then(settingsOf).catch(githubIsAway);
    recentSettings.set(repository.id, parsed.settingsFault ? undefined : parsed);
    return parsed;
  };

  return new Hono<NodeEnv>()
    .get('/repos/:owner/:repo/access', async (c) => {
      const caller = await access.identify(c, limit);
      const repository = await access.repositoryFor(c, caller);
      const remotes = c.req.queries('remote') ?? [];
      if (remotes.length > MOST_REMOTES) refuse(400, 'Name the repository with --to OWNER/NAME.');
      const remote = (await access.app()).remote(repository);
      const kinship = await remote.then((it) => kinshipOf(it, remotes)).catch(githubIsAway);
      const words = wordsToRedact(await readSettings(repository));
      return c.json({ upload: !caller.canRead, ...kinship, ...words });
    })
    .delete('/repos/:owner/:repo/sessions/:id', async (c) => {
      const typed = c.req.param('id');
      const caller = await access.identify(c, limit);
      if (!caller.isAdmin && !caller.canRead)
        refuse(403, 'That token can only upload. Run `harnessmith login --read`.');
      const { db, lookAgain } = scopeOf(services, (await access.repositoryFor(c, caller)).id);
      const pull = (await db.reviews.find({ number: pullNumberIn(typed) ?? 0 }))?.content;
      const reviewers = ['', ...(pull?.comments ?? []).map(({ authorId }) => `user ${authorId}`)];
      const stored = pull
        ? reviewers.map((uploader) => ({ id: typed, uploader }))
        : await db.sessions.startingWith(typed);
      const own = stored.filter(({ uploader }) => caller.isAdmin || uploader === caller.uploader);
      const id = findSession(typed, own)?.id;
      if (!id) refuse(404, 'There is no such session that you may delete.');
      if (typed !== id && typed.length < SHORTEST_PREFIX) refuse(400, TOO_SHORT);
      const deleted = [id, ...own.map((it) => it.id).filter((it) => it.startsWith(`${id}/`))];
      // A reconcile that is under way would write its citations back.
      const forget = (): Promise<void> => forgetSessions(db, deleted);
      const lock = jobKey('reconcile', db.id);
      for (let tries = 1; !(await services.exclusively(lock, forget)); tries++) {
        if (tries === 40) refuse(409, 'The repository is being looked at. Try again in a minute.');
        await setTimeout(250);
      }
      await services.upkeep?.eraseSoon();
      await lookAgain();
      return c.json({ deleted });
    })
    .post('/repos/:owner/:repo/sessions', async (c) => {
      const caller = await access.identify(c, limit);
      if (caller.canRead) refuse(403, 'That token can only read.');
      if (Number(c.req.header('content-length')) > MAX_TRANSCRIPT_BYTES)
        throw tooLarge('The transcript', MAX_TRANSCRIPT_BYTES);
      const repository = await access.repositoryFor(c, caller);
      const parsed = recentSettings.get(repository.id) ?? (await readSettings(repository));
      const { redact, settingsFault } = wordsToRedact(parsed);
      // The hooks keep an upload that gets this status, and try it again.
      if (settingsFault) refuse(403, `${settingsFault} ${NOTHING_SENT}`);
      const session = await readUpload(bodyOf(c), undefined, redact);
      const { id, format, skippedLines, skippedCount, warning } = session;

      const scope = await adopt(services, repository);
      // This undoes `forget`, so that the session can be stored and go on growing.
      if (c.req.query('restore') === 'true') await scope.db.forgotten.delete({ id });
      const status = (await scope.db.isForgotten(id))
        ? 'forgotten'
        : await takeSession(scope, session, caller.uploader, caller.person?.login);
      if (status === 'taken') refuse(409, TAKEN);
      return c.json({ id, format, status, skippedLines, skippedCount, warning }, 202);
    });
}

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
    if (!person) return c.json(ownerStatus(owner, all));
    const writable = await writableBy(await access.app(), person, all).catch(githubIsAway);
    return c.json(ownerStatus(owner, writable));
  });

  // For `doctor --live`: what only the App's credentials can read.
  return app.get('/repos/:owner/:repo/checks', async (c) => {
    const repository = await access.repositoryFor(c, await access.identify(c, limits.checks));
    const checks = await checkServer(services, await access.app(), [repository], 'public');
    return c.json({ checks });
  });
}
