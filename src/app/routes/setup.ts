import { Hono } from 'hono';

import { HTTPException } from 'hono/http-exception';
import { z } from 'zod';
import {
  appManifest,
  completeRegistration,
  registrationUrl,
} from '../../adapters/github/manifest.ts';
import { saveCredentials } from '../../adapters/store/credentials.ts';
import { InputError } from '../../core/input-error.ts';
import type { Services } from '../services.ts';
import { isSameSecret, type NodeEnv, smallBody } from './http.ts';
import { confirmPage, donePage, startPage } from './setup-pages.ts';

const formSchema = z.object({
  publicUrl: z.url({ protocol: /^https?$/ }),
  organisation: z.string().trim().default(''),
});

/** Registers the App through GitHub's manifest flow. Only the operator has seen `key`. */
export function setupRoutes(services: Services, key: string): Hono<NodeEnv> {
  const { store, settings } = services;
  let publicUrl: string | undefined;

  return new Hono<NodeEnv>()
    .basePath('/setup')
    .use(smallBody, async (c, next) => {
      if (await services.github()) {
        throw new HTTPException(410, { message: 'The App is registered already.' });
      }
      // GitHub hands the key back as `state`.
      if (!isSameSecret(c.req.query('key') ?? c.req.query('state'), key)) {
        throw new HTTPException(403, {
          message: 'Open the set-up address that the server printed.',
        });
      }
      c.header('Cache-Control', 'no-store');
      await next();
    })
    .get('/', (c) => c.html(startPage()))
    .post('/', async (c) => {
      const form = formSchema.safeParse(await c.req.parseBody()).data;
      if (!form) throw new InputError('The public address must be an http or https URL.');
      // Behind a proxy, only the browser knows the address by which it reaches this server.
      const origin = z.url().catch(new URL(c.req.url).origin).parse(c.req.header('origin'));
      const manifest = await appManifest(form.publicUrl, `${origin}/setup/done`);
      publicUrl = form.publicUrl;
      return c.html(
        confirmPage(registrationUrl(settings.githubApiUrl, form.organisation, key), manifest),
      );
    })
    .get('/done', async (c) => {
      const registration = completeRegistration(settings.githubApiUrl, c.req.query('code') ?? '');
      const { credentials, installUrl } = await registration.catch((cause: unknown) => {
        const message =
          'GitHub did not accept the code, which lasts an hour. Start the set-up again.';
        throw new HTTPException(400, { message, cause });
      });
      await saveCredentials(store, { ...credentials, publicUrl });
      return c.html(donePage(installUrl));
    });
}
