import type { Context } from 'hono';
import {
  findInstalled,
  hasWriteAccess,
  type InstalledRepository,
  isServed,
  type Person,
  type Remote,
  remoteOf,
} from '../../adapters/github/app.ts';
import { jobVerifier } from '../../adapters/github/oidc.ts';
import { findToken } from '../../adapters/store/tokens.ts';
import { notServed } from '../allowed-owners.ts';
import type { Services } from '../services.ts';
import { bearerToken, githubIsAway, isSameSecret, refuse, requireGitHub } from './http.ts';

/** Who is calling. `uploader` is stored with their sessions, and only they can replace those. */
export type Caller = { uploader: string } & (
  | { type: 'admin' }
  | { type: 'person'; person: Person; canRead: boolean }
  | { type: 'repository'; repositoryId: string }
);

/** Who may do what. Apart from the operator's, a token can either upload or read. */
export class Access {
  readonly #services: Services;
  readonly #verifyJob: ReturnType<typeof jobVerifier>;

  constructor(services: Services) {
    this.#services = services;
    this.#verifyJob = jobVerifier(services.settings.OIDC_ISSUER);
  }

  async identify(c: Context): Promise<Caller> {
    const { settings, store } = this.#services;
    const token = bearerToken(c) ?? refuse(401, 'Send a token, as "Authorization: Bearer TOKEN".');
    if (isSameSecret(token, settings.ADMIN_TOKEN)) return { type: 'admin', uploader: 'admin' };
    if (token.startsWith('eyJ')) return this.#identifyJob(token);

    const { id, userId, repositoryId, name, canRead } =
      (await findToken(store, token)) ?? refuse(401, 'The token is wrong, or has been revoked.');
    const person = userId && { id: userId, login: name };
    if (person) return { type: 'person', uploader: `user ${userId}`, person, canRead };
    return { type: 'repository', uploader: `token ${id}`, repositoryId: repositoryId ?? '' };
  }

  /** The repository, if the caller may reach it now. */
  async repositoryFor(caller: Caller, repo: Remote['repo']): Promise<InstalledRepository> {
    const { probot } = await requireGitHub(this.#services);
    // Only someone who has access to a repository learns that its owner is the obstacle.
    const found = await this.#installedFor(caller, repo);
    if (await isServed(probot, found).catch(githubIsAway)) return found;
    refuse(caller.type === 'admin' ? 404 : 403, notServed(found.owner));
  }

  async #installedFor(caller: Caller, repo: Remote['repo']): Promise<InstalledRepository> {
    const { probot } = await requireGitHub(this.#services);
    const name = `${repo.owner}/${repo.repo}`;
    const found = await findInstalled(probot, repo).catch(githubIsAway);
    // Only the operator learns whether a repository exists.
    if (caller.type === 'admin') {
      const missing = `The App is not installed on ${name}, or there is no such repository.`;
      return found ?? refuse(404, missing);
    }
    if (caller.type === 'repository') {
      if (found?.id === caller.repositoryId) return found;
      refuse(403, `The token is not for ${name}, or the App is not installed there.`);
    }
    const remote = found && (await remoteOf(probot, found).catch(githubIsAway));
    if (remote && (await hasWriteAccess(remote, caller.person).catch(githubIsAway))) return found;
    const { login } = caller.person;
    refuse(403, `${login} has no write access to ${name}, or the App is not installed there.`);
  }

  async remoteFor(repository: InstalledRepository): Promise<Remote> {
    return remoteOf((await requireGitHub(this.#services)).probot, repository).catch(githubIsAway);
  }

  async #identifyJob(token: string): Promise<Caller> {
    // The audience keeps a token that was sent to another server from being replayed here.
    const { publicUrl } = await requireGitHub(this.#services);
    const audience =
      publicUrl ?? refuse(401, 'The operator must set PUBLIC_URL before Actions jobs can upload.');
    const job = await this.#verifyJob(token, new URL(audience).origin).catch(githubIsAway);
    if ('fault' in job) return refuse(401, `The job's OIDC token is not valid: ${job.fault}.`);
    return { type: 'repository', uploader: `run ${job.runId}`, repositoryId: job.repositoryId };
  }
}
