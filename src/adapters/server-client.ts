import { gzipSync } from 'node:zlib';
import { difference } from 'es-toolkit';
import { z } from 'zod';
import { InputError } from '../core/base/input-error.ts';
import { parseJson } from '../core/base/json.ts';
import type { Passed } from '../core/door.ts';
import { THIS_MACHINE } from '../core/report/joining.ts';
import type { Session } from '../core/sessions/session.ts';
import { namesOf, requireKin } from './local/remotes.ts';

const TIMEOUT_MS = 2 * 60 * 1000;

export type Connection = { server: string; token?: string };

/** An error from a Harnessmith server. Status 0 means that the server did not answer. */
export class ServerError extends InputError {
  readonly status: number;
  readonly retryAfterSeconds: number;

  constructor(message: string, status = 0, retryAfterSeconds = 0) {
    super(message);
    this.status = status;
    this.retryAfterSeconds = retryAfterSeconds;
  }

  get isTemporary(): boolean {
    return this.status === 0 || this.status === 408 || this.status === 429 || this.status >= 500;
  }
}

/** A server's address from what a person typed. A token must not travel unencrypted. */
export function serverUrl(typed: string): string {
  const text = typed.includes('://') ? typed : `https://${typed}`;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const isLocal = url?.protocol === 'http:' && THIS_MACHINE.test(url.hostname);
  if (url?.protocol === 'https:' || isLocal) return url.origin + url.pathname.replace(/\/$/, '');
  throw new InputError(`${typed} is not an https address. Plain http works only on this machine.`);
}

export async function callServer<T>(
  { server, token }: Connection,
  route: string,
  answer: z.ZodType<T>,
  body?: object,
): Promise<T> {
  const [method, path] = route.split(' ');
  const { response, text } = await fetch(`${server}/api/v1${path}`, {
    method,
    headers: token ? { authorization: `Bearer ${token}` } : {},
    body: body instanceof Uint8Array ? body : body && JSON.stringify(body),
    redirect: 'manual',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  })
    .then(async (response) => ({ response, text: await response.text() }))
    .catch(() => Promise.reject(new ServerError(`${server} did not answer.`)));

  const parsed = answer.safeParse(parseJson(text));
  if (response.ok && parsed.success) return parsed.data;
  const stated = z.object({ error: z.string() }).safeParse(parseJson(text)).data?.error;
  const { status, headers } = response;
  // Without our JSON error, the answer came from a proxy or a network's login page.
  if (!stated)
    throw new ServerError(`${server} answered ${status}, but not as a Harnessmith server.`);
  const retryAfter = Number(headers.get('retry-after'));
  throw new ServerError(stated.replace(/\p{C}/gu, ' '), status, retryAfter);
}

// An earlier release's server sends none of these.
const accessSchema = z.object({
  host: z.string().default('github.com'),
  areForks: z.boolean().optional(),
  redact: z.array(z.string()).default([]),
  settingsFault: z.string().optional(),
});

/** A repository that takes uploads, and what its settings on GitHub withhold from them. */
export type OpenTarget = { name: string; redact: string[]; settingsFault?: string };

/** The first of a checkout's targets that takes uploads. A fork's own usually has no App. */
export async function firstOpenTarget(to: Connection, targets: string[]): Promise<OpenTarget> {
  const names = namesOf(targets);
  let refusal: ServerError | undefined;
  for (const name of names) {
    const query = difference(names, [name]).map((it) => `remote=${encodeURIComponent(it)}`);
    try {
      const route = `GET /repos/${name}/access?${query.join('&')}`;
      const access = await callServer(to, route, accessSchema);
      const { host, areForks = names.length === 1 } = access;
      await requireKin(targets, async () => ({ host, areForks }));
      return { ...access, name };
    } catch (error) {
      if (!(error instanceof ServerError) || ![403, 404].includes(error.status)) throw error;
      refusal = new ServerError(`${refusal?.message ?? ''} ${error.message}`.trim(), error.status);
    }
  }
  throw refusal;
}

/** The body of an upload: the session, without its local file's path. */
export function uploadBody(session: Passed<'server', Session>): string {
  return JSON.stringify({ ...session, file: undefined });
}

/** `restore` also brings back a session that was forgotten. */
export async function uploadSession(
  connection: Connection,
  target: string,
  session: Passed<'server', Session>,
  restore = false,
): Promise<string> {
  const answer = z.object({ status: z.string() });
  const route = `POST /repos/${target}/sessions${restore ? '?restore=true' : ''}`;
  return (await callServer(connection, route, answer, gzipSync(uploadBody(session)))).status;
}

/** In a GitHub Actions job, its OIDC token for one server. */
export async function actionsToken(server: string): Promise<string | undefined> {
  const address = process.env.ACTIONS_ID_TOKEN_REQUEST_URL;
  if (!address && process.env.GITHUB_ACTIONS)
    throw new InputError('The job needs `permissions: id-token: write` to upload.');
  if (!address) return undefined;
  const url = new URL(address);
  url.searchParams.set('audience', new URL(server).origin);
  const headers = { authorization: `Bearer ${process.env.ACTIONS_ID_TOKEN_REQUEST_TOKEN}` };
  const answer: unknown = await fetch(url, { headers, signal: AbortSignal.timeout(30_000) })
    .then((response) => response.json())
    .catch(() => undefined);
  const token = z.object({ value: z.string() }).safeParse(answer).data?.value;
  if (!token) throw new InputError('GitHub Actions did not give the job an OIDC token.');
  return token;
}
