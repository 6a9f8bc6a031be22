import { createHash, timingSafeEqual } from 'node:crypto';
import type { HttpBindings } from '@hono/node-server';
import { HTTPException } from 'hono/http-exception';
import type { GitHubApp, Services } from '../services.ts';

export type NodeEnv = { Bindings: HttpBindings };

export function isSameSecret(given: string | undefined, secret: string | undefined): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return Boolean(given && secret && timingSafeEqual(digest(given), digest(secret)));
}

export async function requireGitHub(services: Services): Promise<GitHubApp> {
  const github = await services.github();
  if (github) return github;
  const message =
    'The GitHub App is not registered yet. Open the set-up address that the server printed.';
  throw new HTTPException(503, { message });
}
