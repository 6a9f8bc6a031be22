import { setTimeout } from 'node:timers/promises';
import { Hono } from 'hono';
import { LRUCache } from 'lru-cache';
import { type InstalledRepository, kinshipOf } from '../../adapters/github/app.ts';
import { settingsOf } from '../../adapters/github/settings.ts';
import { isForgotten } from '../../adapters/store/checkpoints.ts';
import { jobKey } from '../../adapters/store/owed.ts';
import { saveRepository } from '../../adapters/store/repositories.ts';
import { forgetSessions } from '../../adapters/store/retention.ts';
import { loadPull } from '../../adapters/store/reviews.ts';
import { saveSession, sessionsStartingWith, unforget } from '../../adapters/store/sessions.ts';
import { readUpload } from '../../adapters/upload-reader.ts';
import { findSession } from '../../core/ask/history.ts';
import { NOTHING_SENT, type ParsedSettings, wordsToRedact } from '../../core/harness/settings.ts';
import { pullNumberIn } from '../../core/record/reviews.ts';
import { MAX_TRANSCRIPT_BYTES, tooLarge } from '../../core/sessions/lines.ts';
import type { Services } from '../services.ts';
import type { Access } from './access.ts';
import { bodyOf, githubIsAway, type NodeEnv, rateLimit, refuse } from './http.ts';

const SHORTEST_PREFIX = 8;
const MOST_REMOTES = 10;

export function sessionRoutes(
  { store, upkeep, queues, exclusively, lookAgain, settings }: Services,
  access: Access,
): Hono<NodeEnv> {
  const limit = rateLimit(settings.UPLOADS_PER_MINUTE);
  // Reading the settings for each upload of a batch would use up GitHub's rate limit.
  const recentSettings = new LRUCache<string, ParsedSettings>({ max: 1000, ttl: 5000 });
  const readSettings = async (repository: InstalledRepository): Promise<ParsedSettings> => {
    const parsed = await settingsOf(await access.remoteFor(repository)).catch(githubIsAway);
    recentSettings.set(repository.id, parsed.settingsFault ? undefined : parsed);
    return parsed;
  };

  return new Hono<NodeEnv>()
    .get('/repos/:owner/:repo/access', async (c) => {
      const caller = await access.identify(c);
      await limit(c, caller.uploader);
      const repository = await access.repositoryFor(caller, c.req.param());
      const remotes = c.req.queries('remote') ?? [];
      if (remotes.length > MOST_REMOTES) refuse(400, 'Name the repository with --to OWNER/NAME.');
      return c.json({
        upload: caller.type !== 'person' || !caller.canRead,
        ...(await kinshipOf(await access.remoteFor(repository), remotes).catch(githubIsAway)),
        ...wordsToRedact(await readSettings(repository)),
      });
    })
    .delete('/repos/:owner/:repo/sessions/:id', async (c) => {
      const { id: typed, ...repo } = c.req.param();
      const caller = await access.identify(c);
      await limit(c, caller.uploader);
      const isAdmin = caller.type === 'admin';
      if (!isAdmin && !(caller.type === 'person' && caller.canRead))
        refuse(403, 'That token can only upload. Run `harnessmith login --read`.');
      const repository = await access.repositoryFor(caller, repo);
      const pull = await loadPull(store, repository.id, pullNumberIn(typed) ?? 0);
      const reviewers = ['', ...(pull?.comments ?? []).map(({ authorId }) => `user ${authorId}`)];
      const stored = pull
        ? reviewers.map((uploader) => ({ id: typed, uploader }))
        : await sessionsStartingWith(store, repository.id, typed);
      const own = stored.filter(({ uploader }) => isAdmin || uploader === caller.uploader);
      const { id } =
        findSession(typed, own) ?? refuse(404, 'There is no such session that you may delete.');
      if (typed !== id && typed.length < SHORTEST_PREFIX)
        refuse(
          400,
          `Deleting takes the whole id, or at least its first ${SHORTEST_PREFIX} characters.`,
        );
      const deleted = [id, ...own.map((it) => it.id).filter((it) => it.startsWith(`${id}/`))];
      // A reconcile that is under way would write its citations back.
      const forget = (): Promise<void> => forgetSessions(store, repository.id, deleted);
      const lock = jobKey('reconcile', repository.id);
      for (let tries = 1; !(await exclusively(lock, forget)); tries++) {
        if (tries === 40) refuse(409, 'The repository is being looked at. Try again in a minute.');
        await setTimeout(250);
      }
      await upkeep?.eraseSoon();
      await lookAgain(repository.id);
      return c.json({ deleted });
    })
    .post('/repos/:owner/:repo/sessions', async (c) => {
      const caller = await access.identify(c);
      await limit(c, caller.uploader);
      if (caller.type === 'person' && caller.canRead) refuse(403, 'That token can only read.');
      if (Number(c.req.header('content-length')) > MAX_TRANSCRIPT_BYTES)
        throw tooLarge('The transcript', MAX_TRANSCRIPT_BYTES);
      const repository = await access.repositoryFor(caller, c.req.param());
      const repositoryId = repository.id;
      const parsed = recentSettings.get(repositoryId) ?? (await readSettings(repository));
      const { redact, settingsFault } = wordsToRedact(parsed);
      // The hooks keep an upload that gets this status, and try it again.
      if (settingsFault) refuse(403, `${settingsFault} ${NOTHING_SENT}`);
      const session = await readUpload(bodyOf(c), undefined, redact);

      await saveRepository(store, repository);
      if (c.req.query('restore') === 'true') await unforget(store, repositoryId, session.id);
      const login = caller.type === 'person' ? caller.person.login : undefined;
      const saved = (await isForgotten(store, repositoryId, session.id))
        ? { status: 'forgotten' as const }
        : await saveSession(store, { repositoryId, uploader: caller.uploader, login, session });
      if (saved.status === 'taken')
        refuse(
          409,
          "Someone else uploaded this session, and only they can replace it. If that was this repository's earlier token, revoke it first.",
        );
      if (saved.status === 'stored') await queues.critique.add(saved.rowId, { repositoryId });
      const { id, format, skippedLines, skippedCount, warning } = session;
      return c.json({ id, format, status: saved.status, skippedLines, skippedCount, warning }, 202);
    });
}
