import { readFile } from 'node:fs/promises';
import { parse } from 'yaml';
import { packageFile } from '../package-files.ts';
import type { AppCredentials, GitHubApp } from './app.ts';
import { connect } from './fetch.ts';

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
export function websiteOf(apiUrl: string): string {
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
