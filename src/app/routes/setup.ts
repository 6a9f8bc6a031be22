import { mapValues } from 'es-toolkit';
import { type Context, Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { z } from 'zod';
import * as github from '../../adapters/github/website.ts';
import { loadApp } from '../../adapters/store/credentials.ts';
import { wholeTable } from '../../adapters/store/tables.ts';
import { checkEverywhere } from '../checks.ts';
import type { Services } from '../services.ts';
import { isSameSecret, type NodeEnv, refuse, textBody } from './http.ts';
import { confirmPage, donePage, faultPage, startPage } from './setup-pages.ts';

const NOT_ACCEPTED = 'GitHub did not accept the code, which lasts an hour. Start the set-up again.';
const POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'";

const THIS_MACHINE = /^https?:\/\/(?:localhost|127\.|\[::1\])/;
const UNREACHABLE =
  'GitHub cannot send webhooks to this machine. Give a public address, or a webhook proxy as well.';
const NO_ADDRESS = 'An address must start with https:// or http://.';
const address = z.url({ protocol: /^https?$/, error: NO_ADDRESS });
const formSchema = z
  .object({
    publicUrl: address,
    proxyUrl: z.union([z.literal(''), address], 'The proxy must start with https:// or http://.'),
    organisation: z
      .string()
      .regex(/^[\w-]*$/, "Give the organisation's name as it stands in its address on GitHub."),
    audience: z.enum(['', 'team', 'outsiders', 'me'], 'Choose who will log in.'),
  })
  .refine(({ publicUrl, proxyUrl }) => proxyUrl || !THIS_MACHINE.test(publicUrl), UNREACHABLE)
  // Only its owner, or the members of the organisation that owns it, can log in to a private App.
  .transform(({ audience, ...form }) => ({
    ...form,
    isPublic: audience === 'outsiders' || (audience !== 'me' && !form.organisation),
  }));

/** Registers the App through GitHub's manifest flow, and then shows its checks. Needs the key that the server printed. */
export function setupRoutes(services: Services): Hono<NodeEnv> {
  const { store, settings } = services;
  const apiUrl = settings.GITHUB_API_URL;
  const stored = wholeTable(store, 'githubApp');
  const key = async (): Promise<string> => (await loadApp(store)).setupKey;
  const localUrl = (c: Context<NodeEnv>): string => {
    const host = ['0.0.0.0', '::'].includes(settings.HOST) ? '127.0.0.1' : settings.HOST;
    // With `PORT=0`, only the socket knows the port.
    return `http://${host.includes(':') ? `[${host}]` : host}:${c.env.incoming.socket.localPort}`;
  };

  return new Hono<NodeEnv>()
    .basePath('/setup')
    .use(async (c, next) => {
      // GitHub hands the key back as `state`.
      const hasKey = isSameSecret(c.req.query('key') ?? c.req.query('state'), await key());
      const isForChecks = hasKey && c.req.method === 'GET' && c.req.path === '/setup';
      if (!isForChecks && (await services.github()))
        refuse(410, 'The App is registered already. The server printed the address of its checks.');
      if (!hasKey) refuse(403, 'Open the set-up address that the server printed.');
      c.header('Cache-Control', 'no-store');
      c.header('Content-Security-Policy', POLICY);
      await next();
    })
    .get('/', async (c) => {
      const app = await services.github();
      if (!app) return c.html(startPage(localUrl(c), { publicUrl: settings.PUBLIC_URL }));
      const [checks, links] = [await checkEverywhere(services, app), await github.linksOf(app)];
      return c.html(donePage(links, app.options.publicUrl ?? localUrl(c), checks));
    })
    .post('/', async (c) => {
      const sent = new URLSearchParams(await textBody(c));
      const typed = mapValues(formSchema.in.shape, (_, name) => sent.get(name)?.trim() ?? '');
      const { data: form, error } = formSchema.safeParse(typed);
      if (!form) return c.html(startPage(localUrl(c), typed, error.issues[0]?.message), 400);
      // Behind a proxy, only the browser knows the address by which it reaches this server.
      const origin = z.url().catch(new URL(c.req.url).origin).parse(c.req.header('origin'));
      const manifest = await github.appManifest(form, `${origin}/setup/done`);
      await stored.update({ publicUrl: form.publicUrl });
      const action = github.registrationUrl(apiUrl, form.organisation, await key());
      return c.html(confirmPage(action, manifest, form.organisation));
    })
    .get('/done', async (c) => {
      const registration = github.completeRegistration(apiUrl, c.req.query('code') ?? '');
      const credentials = await registration.catch((cause) => refuse(400, NOT_ACCEPTED, cause));
      await stored.update({ credentials }, { credentials: null });
      return c.redirect(`/setup?key=${await key()}`);
    })
    .onError((error, c) => {
      if (!(error instanceof HTTPException)) throw error;
      return c.html(faultPage(error.message), error.status);
    });
}
