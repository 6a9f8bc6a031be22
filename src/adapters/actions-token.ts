import { z } from 'zod';
import { InputError } from '../core/base/input-error.ts';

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
