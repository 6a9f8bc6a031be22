import { Hono } from 'hono';
import type { Probot } from 'probot';
import { WEBHOOK_PATH } from '../../adapters/github/manifest.ts';
import { InputError } from '../../core/base/input-error.ts';
import { isRecord, parseJson } from '../../core/base/json.ts';
import type { Services } from '../services.ts';
import { type NodeEnv, refuse, requireGitHub, textBody } from './http.ts';

// GitHub sends no webhook larger than this.
const LARGEST_KB = 25 * 1024;

/** Replaces Probot's middleware, which has no size limit, shows errors and says 202 after 9 s. */
export function webhookRoutes(services: Services): Hono<NodeEnv> {
  return new Hono<NodeEnv>().post(WEBHOOK_PATH, async (c) => {
    const text = await textBody(c, LARGEST_KB);
    const { probot } = await requireGitHub(services);
    const {
      'x-github-event': name,
      'x-github-delivery': id,
      'x-hub-signature-256': signature,
    } = c.req.header();
    if (!name || !id || !signature)
      throw new InputError("GitHub's event, delivery or signature header is missing.");

    if (!text || !(await probot.webhooks.verify(text, signature)))
      throw new InputError('The signature does not match the webhook secret.');
    const payload = parseJson(text);
    if (!isRecord(payload))
      throw new InputError(
        "The body is not JSON. Set the webhook's content type to application/json.",
      );

    await probot.receive({ id, name, payload } as Parameters<Probot['receive']>[0]).catch(() => {
      // Probot has logged it, and the sweep will have it delivered again.
      refuse(500, 'The event could not be stored.');
    });
    return c.json({ status: 'ok' });
  });
}
