import { sortBy, uniqBy } from 'es-toolkit';
import { LRUCache } from 'lru-cache';
import { anthropicModel } from '../adapters/anthropic.ts';
import { checkApp, checkInstallation } from '../adapters/checks/app.ts';
import * as check from '../adapters/checks/check.ts';
import type { Check } from '../adapters/checks/check.ts';
import { type GitHubApp, type InstalledRepository, notServed } from '../adapters/github/app.ts';
import { HOUR_MS } from '../core/base/time.ts';
import type { Reader } from '../core/door.ts';
import type { ModelError } from '../core/model.ts';
import { WITHOUT_A_MODEL } from '../core/report/dashboard.ts';
import type { Services } from './services.ts';

// GitHub allows a hundred requests at once.
const MOST_REPOSITORIES = 50;

/** So that asking for the checks again and again spends no tokens. */
const pings = new LRUCache<Services, Promise<ModelError | undefined>>({ max: 1, ttl: HOUR_MS });

/** The server's model, its App and some repositories, with the worst first. */
export async function checkServer(
  services: Services,
  app: GitHubApp,
  repositories: InstalledRepository[],
  reader: Reader = 'private',
): Promise<Check[]> {
  const checks = await Promise.all([
    checkModel(services, reader),
    checkApp(app.auth),
    ...repositories
      .slice(0, MOST_REPOSITORIES)
      .map(({ owner, name }) => checkInstallation(app.auth, { owner, repo: name })),
  ]);
  const rest = `Only ${MOST_REPOSITORIES} repositories were checked. In another, run \`harnessmith doctor --live\`.`;
  if (repositories.length > MOST_REPOSITORIES) checks.push(check.unknown(rest));
  const distinct = uniqBy(checks.flat(), ({ message }) => message);
  return sortBy(distinct, [({ status }) => check.STATUSES.indexOf(status)]);
}

/** The same, for wherever the App is installed. It names private repositories. */
export async function checkEverywhere(services: Services, app: GitHubApp): Promise<Check[]> {
  const repositories: InstalledRepository[] = [];
  const list = async (): Promise<Check[]> => {
    const accounts = await app.installations();
    const checks =
      accounts.length > 0 ? [] : [check.problem('No account has the App yet. Install it.')];
    for (const account of accounts) {
      if (!(await app.isServed(account))) checks.push(check.note(notServed(account.owner)));
      else if (repositories.length <= MOST_REPOSITORIES)
        repositories.push(...(await app.repositories(account)));
    }
    return checks;
  };
  const ofAccounts = await list().catch(check.unread("the App's installations"));
  return [...ofAccounts, ...(await checkServer(services, app, repositories))];
}

/** Never rejects, so nobody has to wait for it. */
export function logProblems({ log }: Services, checks: Promise<Check[]>): Promise<void> {
  return checks.then(
    (all) => all.forEach(({ status, message }) => status === 'problem' && log.warn(message)),
    (error: unknown) => log.warn({ err: error }, 'Could not run the checks'),
  );
}

async function checkModel(services: Services, reader: Reader): Promise<Check> {
  const { model, DAILY_TOKEN_BUDGET } = services.settings;
  if (!model)
    return check.note(`${WITHOUT_A_MODEL} Set ANTHROPIC_API_KEY on the server to add one.`);
  if (DAILY_TOKEN_BUDGET === 0) return check.note('DAILY_TOKEN_BUDGET is 0, so no model is asked.');
  const kept = pings.get(services);
  const asked = kept ?? check.ping(anthropicModel(model, () => {}, check.PATIENCE_MS));
  if (!kept) pings.set(services, asked);
  const failure = await asked;
  // A fault may be mended at once.
  if (failure && !kept) pings.set(services, asked, { ttl: 60_000 });
  return check.modelCheck(`The server's ${model.modelId}`, failure, reader);
}
