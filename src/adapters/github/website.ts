import { readFile } from 'node:fs/promises';
import { parse } from 'yaml';
import { z } from 'zod';
import { InputError } from '../../core/base/input-error.ts';
import { packageFile } from '../package-files.ts';
import type { AppCredentials, GitHubApp } from './app.ts';
import { connect } from './fetch.ts';
import type { Person } from './remote.ts';

// What a person agrees to on GitHub's website: registering the App, and logging in.

export const WEBHOOK_PATH = '/api/github/webhooks';

type Form = { publicUrl: string; proxyUrl: string; isPublic: boolean };
type Access = { default_permissions: Record<string, string>; default_events: string[] };
export type Manifest = Access & { public: boolean; hook_attributes: { url: string } };

export async function neededAccess(): Promise<Access> {
  return parse(await readFile(packageFile('app.yml'), 'utf8')) as Access;
}

/** `app.yml`, completed with this server's addresses and the App's visibility. */
export async function appManifest(form: Form, redirect_url: string): Promise<Manifest> {
  const { publicUrl, proxyUrl, isPublic } = form;
  const webhookUrl = proxyUrl || publicUrl.replace(/\/$/, '') + WEBHOOK_PATH;
  const addresses = { url: publicUrl, hook_attributes: { url: webhookUrl }, redirect_url };
  return { ...(await neededAccess()), public: isPublic, ...addresses };
}

/** GitHub's website, for its API's address. */
function websiteOf(apiUrl: string): string {
  return new URL(apiUrl).origin.replace('//api.', '//');
}

export function registrationUrl(apiUrl: string, organisation: string, state: string): string {
  const account = organisation && `/organizations/${encodeURIComponent(organisation)}`;
  return `${websiteOf(apiUrl)}${account}/settings/apps/new?state=${state}`;
}

/** Trades the code that GitHub redirects back with for the new App's credentials. */
export async function completeRegistration(apiUrl: string, code: string): Promise<AppCredentials> {
  const { data } = await connect(apiUrl).rest.apps.createFromManifest({ code });
  if (!data.webhook_secret) throw new Error('GitHub registered the App without a webhook secret.');
  return { appId: data.id, privateKey: data.pem, webhookSecret: data.webhook_secret };
}

export type AppLinks = { installUrl: string; settingsUrl: string };

/** Undefined if GitHub does not answer. */
export async function linksOf(app: GitHubApp): Promise<AppLinks | undefined> {
  const { owner, html_url, slug } = (await app.identity().catch(() => undefined)) ?? {};
  const account = owner?.type === 'Organization' ? `/organizations/${owner.login}` : '';
  const settingsUrl = `${websiteOf(app.options.apiUrl)}${account}/settings/apps/${slug}`;
  return html_url ? { installUrl: `${html_url}/installations/new`, settingsUrl } : undefined;
}

// The server runs the flow, not the CLI. GitHub's token carries the App's right to write, so it is
// used once, to learn who the person is, and never reaches their machine or our store.

const GRANT_TYPE = 'urn:ietf:params:oauth:grant-type:device_code';

const startSchema = z.object({
  device_code: z.string(),
  user_code: z.string(),
  verification_uri: z.string(),
  interval: z.number(),
});
const pollSchema = z.object({ access_token: z.string().optional(), error: z.string().optional() });

const REFUSALS: Record<string, string> = {
  device_flow_disabled:
    'The operator must tick "Enable Device Flow" in the App\'s settings on GitHub.',
  access_denied: 'The login was declined on GitHub.',
  expired_token: 'The code has expired. Log in again.',
};

type DeviceCode = { deviceCode: string; userCode: string; url: string; intervalSeconds: number };
type Waiting = 'pending' | 'slow-down';

export async function startLogin(app: GitHubApp): Promise<DeviceCode> {
  const answer = await post(app, '/login/device/code', {});
  const { data } = startSchema.safeParse(answer);
  if (!data) throw refusal(pollSchema.parse(answer).error);
  const { device_code: deviceCode, user_code: userCode, verification_uri: url } = data;
  return { deviceCode, userCode, url, intervalSeconds: data.interval };
}

export async function pollLogin(app: GitHubApp, deviceCode: string): Promise<Person | Waiting> {
  const grant = { device_code: deviceCode, grant_type: GRANT_TYPE };
  // GitHub answers 200 with an error code until the person has agreed.
  const answer = await post(app, '/login/oauth/access_token', grant);
  const { access_token: auth, error } = pollSchema.parse(answer);
  if (error === 'authorization_pending') return 'pending';
  if (error === 'slow_down') return 'slow-down';
  if (!auth) throw refusal(error);
  const { data } = await connect(app.options.apiUrl, auth).rest.users.getAuthenticated();
  return { id: String(data.id), login: data.login };
}

async function post(app: GitHubApp, path: string, fields: object): Promise<unknown> {
  const client_id = (await app.identity())?.client_id;
  const request = { client_id, ...fields, headers: { accept: 'application/json' } };
  const asked = connect(websiteOf(app.options.apiUrl)).request(`POST ${path}`, request);
  const response = await asked.catch((error: { status?: number; response?: { data: unknown } }) => {
    if (error.status !== 400 || !error.response) throw error;
    return error.response;
  });
  return response.data;
}

function refusal(code = 'no reason given'): InputError {
  return new InputError(REFUSALS[code] ?? `GitHub refused the login (${code}).`);
}
