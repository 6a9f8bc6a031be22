import { createHash, timingSafeEqual } from 'node:crypto';
import type { HttpBindings } from '@hono/node-server';
import type { Context } from 'hono';
import { HTTPException } from 'hono/http-exception';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { RateLimiterMemory, type RateLimiterRes } from 'rate-limiter-flexible';
import type { z } from 'zod';
import { InputError } from '../../core/base/input-error.ts';
import { parseJson } from '../../core/base/json.ts';

export type NodeEnv = { Bindings: HttpBindings };
export type RateLimit = (c: Context, key: string) => Promise<void>;

export function refuse(status: ContentfulStatusCode, message: string, cause?: unknown): never {
  throw new HTTPException(status, { message, cause });
}

export function isSameSecret(given: string | undefined, secret: string | undefined): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return Boolean(given && secret && timingSafeEqual(digest(given), digest(secret)));
}

export function bearerToken(c: Context): string | undefined {
  return /^Bearer +(\S+)$/i.exec(c.req.header('authorization') ?? '')?.[1];
}

/** For `.catch`: answers 502, because GitHub's failure is not the caller's fault and may pass. */
export function githubIsAway(cause: unknown): never {
  if (cause instanceof InputError) throw cause;
  refuse(502, 'GitHub did not answer. Try again.', cause);
}

/** Limits each key to `perMinute` requests, within this process. */
export function rateLimit(perMinute: number): RateLimit {
  const limiter = new RateLimiterMemory({ points: perMinute, duration: 60 });
  return async (c, key) => {
    await limiter.consume(key).catch(({ msBeforeNext }: RateLimiterRes) => {
      const seconds = Math.ceil(msBeforeNext / 1000);
      c.header('Retry-After', String(seconds));
      refuse(429, `The limit is ${perMinute} requests a minute. Try again in ${seconds} s.`);
    });
  };
}

/** Stopping early leaves the request open, since destroying it would cut off our answer. */
export function bodyOf(c: Context<NodeEnv>): AsyncIterable<Buffer> {
  return c.env.incoming.iterator({ destroyOnReturn: false });
}

/** Replaces Hono's body limit, which uses a slow web stream and fails on a chunked body. */
export async function textBody(c: Context<NodeEnv>, kilobytes = 10): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of bodyOf(c)) {
    bytes += chunk.length;
    if (bytes > kilobytes * 1024)
      refuse(413, `The request is larger than the limit of ${kilobytes} kB.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

export async function jsonBody<T>(c: Context<NodeEnv>, schema: z.ZodType<T>): Promise<T> {
  const value = parseJson((await textBody(c)).trim() || '{}');
  if (value === undefined) refuse(400, "The request's body is not JSON.");
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const [issue] = error.issues;
  refuse(400, `The request's JSON is wrong at "${issue?.path.join('.')}": ${issue?.message}.`);
}
