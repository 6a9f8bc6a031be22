import { type Context, Hono } from 'hono';
import { z } from 'zod';
import { type GitHubApp, type InstalledRepository, notServed } from '../../adapters/github/app.ts';
import { jobVerifier } from '../../adapters/github/oidc.ts';
import { hasWriteAccess, type Person } from '../../adapters/github/remote.ts';
import { pollLogin, startLogin } from '../../adapters/github/website.ts';
import { findToken, issueToken } from '../../adapters/store/credentials.ts';
import type { Services } from '../services.ts';
import type { NodeEnv, RateLimit } from './http.ts';
import { bearerToken, githubIsAway, isSameSecret, jsonBody, rateLimit, refuse } from './http.ts';

const UNREGISTERED =
  'The GitHub App is not registered yet. Open the set-up address that the server printed.';
// A login polls 12 times a minute, and everyone behind one proxy shares an address.
const LOGIN_REQUESTS_PER_MINUTE = 120;

const pollSchema = z.object({ deviceCode: z.string(), read: z.boolean().default(false) });

/** Who is calling. `uploader` is stored with their sessions, and only they can replace those. */
type Caller = {
  uploader: string;
  isAdmin?: true;
  person?: Person;
  /** A person's token from `login --read`, which cannot upload. */
  canRead?: boolean;
  /** The only one that a token or an Actions job may upload to. */
  repositoryId?: string | null;
};

/** Who may do what. Apart from the operator's, a token can either upload or read. */
export class Access {
  readonly #verifyJob: ReturnType<typeof jobVerifier>;

  constructor(private readonly services: Services) {
    this.#verifyJob = jobVerifier(services.settings.OIDC_ISSUER);
  }

  async app(): Promise<GitHubApp> {
    return (await this.services.github()) ?? refuse(503, UNREGISTERED);
  }

  async identify(c: Context, limit?: RateLimit): Promise<Caller> {
    const token = bearerToken(c) ?? refuse(401, 'Send a token, as "Authorization: Bearer TOKEN".');
    const caller = await this.#holderOf(token);
    await limit?.(c, caller.uploader);
    return caller;
  }

  /** The repository that the path names, if the caller may reach it now. */
  async repositoryFor(c: Context, caller: Caller): Promise<InstalledRepository> {
    const [app, { owner = '', repo = '' }] = [await this.app(), c.req.param()];
    const mayReach = async (it: InstalledRepository): Promise<boolean> =>
      caller.person
        ? hasWriteAccess(await app.remote(it), caller.person)
        : (caller.isAdmin ?? caller.repositoryId === it.id);
    const found = await app.find({ owner, repo }).catch(githubIsAway);
    // Only the operator learns whether a repository exists.
    if (!found || !(await mayReach(found).catch(githubIsAway)))
      refuseName(caller, `${owner}/${repo}`);
    // Only someone who has access to a repository learns that its owner is the obstacle.
    if (await app.isServed(found).catch(githubIsAway)) return found;
    refuse(caller.isAdmin ? 404 : 403, notServed(found.owner));
  }

  async #holderOf(token: string): Promise<Caller> {
    const { settings, store } = this.services;
    if (isSameSecret(token, settings.ADMIN_TOKEN)) return { uploader: 'admin', isAdmin: true };
    if (token.startsWith('eyJ')) return this.#jobOf(token);
    const { id, userId, repositoryId, name, canRead } =
      (await findToken(store, token)) ?? refuse(401, 'The token is wrong, or has been revoked.');
    if (!userId) return { uploader: `token ${id}`, repositoryId };
    return { uploader: `user ${userId}`, person: { id: userId, login: name }, canRead };
  }

  async #jobOf(token: string): Promise<Caller> {
    // The audience keeps a token that was sent to another server from being replayed here.
    const { publicUrl } = (await this.app()).options;
    if (!publicUrl) refuse(401, 'The operator must set PUBLIC_URL before Actions jobs can upload.');
    const job = await this.#verifyJob(token, new URL(publicUrl).origin).catch(githubIsAway);
    if ('fault' in job) refuse(401, `The job's OIDC token is not valid: ${job.fault}.`);
    return { uploader: `run ${job.runId}`, repositoryId: job.repositoryId };
  }
}

function refuseName({ isAdmin, person }: Caller, name: string): never {
  if (isAdmin) refuse(404, `The App is not installed on ${name}, or there is no such repository.`);
  const cause = person ? `${person.login} has no write access to` : 'The token is not for';
  refuse(403, `${cause} ${name}, or the App is not installed there.`);
}

/** GitHub's device flow, which ends in a token of ours that can either upload or read. */
export function loginRoutes({ store }: Services, access: Access): Hono<NodeEnv> {
  const limit = rateLimit(LOGIN_REQUESTS_PER_MINUTE);

  async function admit(c: Context<NodeEnv>): Promise<GitHubApp> {
    await limit(c, c.env.incoming.socket.remoteAddress ?? '');
    return access.app();
  }

  return new Hono<NodeEnv>()
    .post('/login', async (c) => c.json(await startLogin(await admit(c)).catch(githubIsAway)))
    .post('/login/token', async (c) => {
      const { deviceCode, read } = await jsonBody(c, pollSchema);
      const person = await pollLogin(await admit(c), deviceCode).catch(githubIsAway);
      if (typeof person === 'string') return c.json({ status: person });
      const holder = { userId: person.id, name: person.login, canRead: read };
      const { token } = await issueToken(store, holder);
      return c.json({ status: 'done', token, login: person.login });
    })
    .delete('/login', async (c) => {
      const row = await findToken(store, bearerToken(c) ?? '');
      // A repository's token may be in use elsewhere, so it is the operator's to revoke.
      if (row?.userId) await store.deleteFrom('tokens').where('id', '=', row.id).execute();
      return c.json({ revoked: Boolean(row?.userId) });
    });
}
