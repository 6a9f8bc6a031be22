import { outputOf } from '../adapters/local/git.ts';
import { InputError } from '../core/base/input-error.ts';

export const NO_TOKEN = 'Set GH_TOKEN or GITHUB_TOKEN, or log in with `gh auth login`.';

export function githubApiUrl(): string {
  const baseUrl = process.env.GITHUB_API_URL || 'https://api.github.com';
  if (!URL.canParse(baseUrl)) throw new InputError('GITHUB_API_URL is not a URL.');
  return baseUrl.replace(/\/$/, '');
}

/** A person's or a job's token: from the environment, or else from `gh`. */
export async function githubToken(): Promise<string | undefined> {
  const { GH_TOKEN, GITHUB_TOKEN } = process.env;
  const host = (): string => new URL(githubApiUrl()).hostname.replace(/^api\./, '');
  const token =
    GH_TOKEN || GITHUB_TOKEN || (await outputOf('gh', ['auth', 'token', '--hostname', host()]));
  // The error for a bad header would quote it.
  if (!token || /^[!-~]+$/.test(token.trim())) return token?.trim();
  throw new InputError(
    'The GitHub token holds a space, a line break or another character that no token has.',
  );
}
