import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { Probot, ProbotOctokit } from 'probot';
import { groupBy } from '../../core/base/lists.ts';
import { HOUR_MS } from '../../core/base/time.ts';
import { hasStatus, rateLimitEnd, statusOf, unlessMissing } from './errors.ts';
import { patientFetch } from './fetch.ts';
import { type Details, type Remote, type Repository, repositoryFrom } from './remote.ts';

const MOST_DELIVERIES = 10_000;

export type AppCredentials = { appId: number; privateKey: string; webhookSecret: string };
/** An account on GitHub that has installed the App. */
export type Owner = { owner: string; installationId: string };
export type InstalledRepository = Owner & { id: string; name: string };

type Named = Pick<Details, 'id' | 'name' | 'owner'>;
type Account = { login?: string; slug?: string; type?: string };
type Identity = { slug?: string; client_id?: string; html_url?: string; owner?: Account | null };

type Options = AppCredentials & {
  apiUrl: string;
  /** Where people reach this server, if that is known. */
  publicUrl?: string;
  log: Logger;
  pauseMs: number;
  allows: (owner: Owner) => Promise<boolean>;
};

/** The registered App. `run` has no Probot, so its code may import only types from this file. */
export class GitHubApp {
  readonly probot: Probot;
  readonly #reported = new LRUCache<string, true>({ max: 1000, ttl: HOUR_MS });
  #identity?: Identity | null;

  constructor(readonly options: Options) {
    const { appId, privateKey, webhookSecret: secret, apiUrl: baseUrl, log: all } = options;
    // At the debug level, Probot would log whole comments and requests.
    const log = all.child({}, { level: all.isLevelEnabled('debug') ? 'info' : all.level });
    // Left on, these plugins repeat a POST that may have worked, and wait out a rate limit while
    // holding a worker. The job is run again from the start instead, with fresh facts.
    const plugins = { retry: { enabled: false }, throttle: { enabled: false } };
    const Octokit = ProbotOctokit.defaults((given: object) => ({ ...given, ...plugins }));
    const request = { fetch: patientFetch(options.pauseMs) };
    this.probot = new Probot({ appId, privateKey, secret, baseUrl, log, Octokit, request });
  }

  /** Reaches GitHub as one of the App's installations, or as the App itself. */
  readonly auth = (id?: string | number): Promise<ProbotOctokit> =>
    this.probot.auth(id === undefined ? id : Number(id));

  /** The App's own name, client id and owner. GitHub is asked once. */
  async identity(): Promise<Identity | null> {
    return (this.#identity ??= (await (await this.auth()).rest.apps.getAuthenticated()).data);
  }

  /** Anyone can install a public App. It serves its own owner and those allowed. For others it counts as not installed. */
  async isServed(account: Owner): Promise<boolean> {
    const [{ allows, log }, name] = [this.options, account.owner.toLowerCase()];
    if (await allows(account)) return true;
    const { login, slug } = (await this.identity())?.owner ?? {};
    // An enterprise has a slug and no login. GitHub keeps its Apps within its own organisations.
    if (login ? login.toLowerCase() === name : slug) return true;
    if (this.#reported.has(name)) return false;
    log.warn(`Ignoring the installation of ${account.owner}, which is not in ALLOWED_OWNERS`);
    this.#reported.set(name, true);
    return false;
  }

  /** Every account that has installed the App and has not suspended it. */
  async installations(): Promise<Owner[]> {
    const { paginate, rest } = await this.auth();
    const all = await paginate(rest.apps.listInstallations, { per_page: 100 });
    // An enterprise's own installation has no login, and no repositories.
    return all.flatMap(({ id, account, suspended_at }) =>
      account?.login && !suspended_at ? { owner: account.login, installationId: String(id) } : [],
    );
  }

  async countRepositories({ installationId }: Owner): Promise<number> {
    const { apps } = (await this.auth(installationId)).rest;
    return (await apps.listReposAccessibleToInstallation({ per_page: 1 })).data.total_count;
  }

  async repositories({ installationId }: Owner): Promise<InstalledRepository[]> {
    const { paginate, rest } = await this.auth(installationId);
    const all = await paginate(rest.apps.listReposAccessibleToInstallation, { per_page: 100 });
    return all.map((it) => installed(it, installationId));
  }

  /** Undefined if the repository does not exist or lacks the App. Its owner may not be served. */
  async find(repo: Remote['repo']): Promise<InstalledRepository | undefined> {
    const found = await unlessMissing((await this.auth()).rest.apps.getRepoInstallation(repo));
    if (!found) return undefined;
    const { data } = await (await this.auth(found.data.id)).rest.repos.get(repo);
    return installed(data, String(found.data.id));
  }

  /**
   * A repository's current name and installation. Undefined if it is deleted, lacks the App, or is not
   * served. Reading it is no test, since an installation's token can read any public repository.
   */
  async locate(stored: InstalledRepository): Promise<InstalledRepository | undefined> {
    const { id, installationId, owner, name } = stored;
    try {
      let found = await this.find({ owner, repo: name });
      if (found?.id !== id) {
        // It may have been renamed. The token of an installation that is gone gets 401.
        const details = await detailsById(await this.auth(installationId), id);
        found = await this.find({ owner: details.owner.login, repo: details.name });
      }
      return found && (await this.isServed(found)) ? found : undefined;
    } catch (error) {
      if (isSuspension(error)) return { id, installationId, owner, name };
      const isUninstalled = hasStatus(error, 401) && /bad credentials/i.test(String(error));
      if (hasStatus(error, 404) || isUninstalled) return undefined;
      throw error;
    }
  }

  async remote({ installationId, owner, name }: InstalledRepository): Promise<Remote> {
    return { octokit: await this.auth(installationId), repo: { owner, repo: name } };
  }

  /** Undefined if the repository is gone or archived, or the App is suspended or removed there. */
  async open({ id, installationId }: InstalledRepository): Promise<Repository | undefined> {
    const octokit = await this.auth(installationId);
    const details = await unlessMissing(detailsById(octokit, id)).catch((error: unknown) => {
      if (!isSuspension(error)) throw error;
    });
    if (!details || details.archived) return undefined;
    return repositoryFrom(details, octokit, `${(await this.identity())?.slug}[bot]`);
  }

  /** Asks GitHub to resend failed webhooks, which it never does by itself. Returns how many. */
  async redeliverFailures(since: Date): Promise<number> {
    const octokit = await this.auth();
    const { apps } = octokit.rest;
    let seen = 0;
    const newestFirst = await unlessMissing(
      octokit.paginate(apps.listWebhookDeliveries, { per_page: 100 }, ({ data }, stop) => {
        const recent = data.filter(({ delivered_at }) => new Date(delivered_at) >= since);
        if (recent.length < data.length || (seen += data.length) >= MOST_DELIVERIES) stop();
        return recent;
      }),
    );
    // A time-out has the status 0. What we refused with a 4xx, we would refuse again.
    const failed = [...groupBy(newestFirst ?? [], ({ guid }) => guid).values()].filter((attempts) =>
      attempts.every(({ status_code: it }) => !it || it >= 500 || it === 404 || it === 408),
    );
    // One failed request must not hold up the others. The next sweep covers the same period again.
    const errors: unknown[] = [];
    for (const [{ id }] of failed.reverse()) {
      await apps.redeliverWebhookDelivery({ delivery_id: id }).catch((error: unknown) => {
        if (rateLimitEnd(error)) throw error;
        if ((statusOf(error) ?? 500) >= 500) errors.push(error);
      });
    }
    if (errors.length > 0) throw errors[0];
    return failed.length;
  }
}

export function notServed(owner: string): string {
  return `This server does not serve ${owner}, which is not in ALLOWED_OWNERS. Its operator can add the name there and restart.`;
}

function installed(it: Named, installationId: string): InstalledRepository {
  return { id: String(it.id), installationId, owner: it.owner.login, name: it.name };
}

/** Its name may have changed, and may now be another repository's. */
async function detailsById(octokit: ProbotOctokit, id: string): Promise<Details> {
  return (await octokit.request('GET /repositories/{id}', { id })).data as Details;
}

function isSuspension(error: unknown): boolean {
  return hasStatus(error, 403) && /suspended/i.test(String(error));
}
