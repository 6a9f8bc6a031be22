import { difference, uniqBy } from 'es-toolkit';
import { listed } from '../../core/base/text.ts';
import { unlessMissing } from '../github/errors.ts';
import type { Remote } from '../github/remote.ts';
import { neededAccess, WEBHOOK_PATH } from '../github/website.ts';
import { type Check, note, ok, problem, unknown, unread } from './check.ts';
import { checkRepository } from './repository.ts';

/** Reaches GitHub as the App itself, or as one of its installations. */
export type AsApp = (installationId?: number) => Promise<Remote['octokit']>;

const WHERE = 'In the App\'s settings on GitHub, under "Permissions & events",';
const BEHIND_PROXY =
  "GitHub's webhooks reach a proxy, which does not say whether they reach the server. Keep its client running.";
const WEBHOOK_REMEDIES: Record<number, string> = {
  400: "Check that the App's webhook secret is WEBHOOK_SECRET, and its content type is JSON.",
  500: "The server's log says why.",
};

/** What the App is registered with, and whether its webhooks arrive. */
export async function checkApp(asApp: AsApp): Promise<Check[]> {
  const octokit = await asApp();
  const read = async (): Promise<Check[]> => {
    const { permissions, events = [] } = (await octokit.rest.apps.getAuthenticated()).data ?? {};
    const lacking = await missingFrom(permissions);
    const unticked = difference((await neededAccess()).default_events, events).map(asLabel);
    return [
      lacking
        ? problem(`The App lacks permissions. ${WHERE} grant ${lacking}.`)
        : ok('The App asks for the permissions that it needs.'),
      unticked.length > 0
        ? problem(`The App misses events. ${WHERE} tick ${listed(unticked)}.`)
        : ok('The App is subscribed to the events that it needs.'),
      ...(await checkDeliveries(octokit).catch(unread("the App's recent webhooks"))),
    ];
  };
  return read().catch(unread('the App', 'Check APP_ID and GITHUB_API_URL.'));
}

/** What the App may do in one repository. */
export function checkInstallation(asApp: AsApp, repo: Remote['repo']): Promise<Check[]> {
  const name = `${repo.owner}/${repo.repo}`;
  const read = async (): Promise<Check[]> => {
    const found = await unlessMissing((await asApp()).rest.apps.getRepoInstallation(repo));
    if (!found) return [problem(`The App is not installed on ${name}. Install it there.`)];
    const { id, permissions, suspended_at, html_url } = found.data;
    if (suspended_at)
      return [problem(`${repo.owner} has suspended the App. Unsuspend it at ${html_url}`)];
    const lacking = await missingFrom(permissions, found.data.target_type === 'User');
    const remote = { octokit: await asApp(id), repo };
    return [
      lacking
        ? problem(`${repo.owner} has not granted ${lacking}. An owner accepts that at ${html_url}`)
        : ok(`${repo.owner} has granted the App's permissions.`),
      ...(await checkRepository(remote, (await remote.octokit.rest.repos.get(repo)).data)),
    ];
  };
  return read().catch(unread(name));
}

async function checkDeliveries({ rest }: Remote['octokit']): Promise<Check[]> {
  const { data } = await rest.apps.listWebhookDeliveries({ per_page: 30 });
  // GitHub sends its ping while it registers the App, before the server has the secret.
  const attempts = data.filter((it) => it.event !== 'ping' || it.status_code !== 503);
  const recent = uniqBy(attempts, ({ guid }) => guid);
  const failed = recent.filter(({ status_code }) => status_code < 200 || status_code > 299);
  const [latest] = failed;
  if (recent.length === 0)
    return [unknown('GitHub lists no recent webhook. Install the App or push, and check again.')];
  const { url = '' } = (await rest.apps.getWebhookConfigForApp()).data;
  // smee.io answers 200 even if nobody listens. Its address lets anyone listen, so it is not shown.
  const doubt = url.includes(WEBHOOK_PATH) ? [] : [unknown(BEHIND_PROXY)];
  if (!latest)
    return [doubt[0] ?? ok(`GitHub's recent webhooks arrived (${recent.length} checked).`)];
  const count = `GitHub's recent webhooks failed (${failed.length} of ${recent.length})`;
  const cause = `${count}, most recently at ${latest.delivered_at} (${latest.status}).`;
  if (latest !== recent[0]) return [note(`${cause} The newest was taken.`), ...doubt];
  const remedy =
    WEBHOOK_REMEDIES[latest.status_code] ??
    "Check that the App's webhook URL leads to the server, and that any proxy is running.";
  return [problem(`${cause} ${remedy}`)];
}

/** A personal account has no members, and so cannot grant that permission. */
async function missingFrom(granted: object = {}, isPersonal = false): Promise<string> {
  const levels = new Map(Object.entries(granted));
  const needed = Object.entries((await neededAccess()).default_permissions);
  const possible = needed.filter(([name]) => !isPersonal || name !== 'members');
  const missing = possible.filter(([name, level]) => ![level, 'write'].includes(levels.get(name)));
  return listed(missing.map(([name, level]) => `${asLabel(name)} (${level})`));
}

function asLabel(name: string): string {
  return `"${name.charAt(0).toUpperCase()}${name.slice(1).replaceAll('_', ' ')}"`;
}
