import { setTimeout } from 'node:timers/promises';

const REPEATS = 3;
const TIMEOUT_MS = 60_000;
// Tokens, trees and commits that nothing points at do no harm if they are made twice.
const HARMLESS_POST = /\/(?:access_tokens|git\/trees|git\/commits)$/;

/**
 * A `fetch` that repeats what is safe to repeat. A job makes a dozen requests, and would otherwise
 * hardly ever get through while GitHub is flaky. Octokit's own plugin also repeats writes that worked.
 */
export function patientFetch(
  pauseMs: number,
): (url: string, init: RequestInit) => Promise<Response> {
  return async (url, init) => {
    const isSafe = init.method === 'GET' || HARMLESS_POST.test(url);
    for (let repeat = 0; ; repeat++) {
      const attempt = fetch(url, {
        ...init,
        signal: init.signal ?? AbortSignal.timeout(TIMEOUT_MS),
      });
      if (!isSafe || repeat === REPEATS) return attempt;
      const response = await attempt.catch(() => undefined);
      if (response && response.status < 500) return response;
      await response?.body?.cancel();
      await setTimeout(pauseMs * 2 ** repeat);
    }
  };
}

/** When to ask again, if an error is one of GitHub's rate limits. */
export function rateLimitEnd(error: unknown): Date | undefined {
  const {
    status,
    message = '',
    response,
  } = error as {
    status?: number;
    message?: string;
    response?: { headers: Record<string, string | undefined> };
  };
  const {
    'retry-after': seconds,
    'x-ratelimit-remaining': remaining,
    'x-ratelimit-reset': reset,
  } = response?.headers ?? {};
  if (
    status !== 429 &&
    !(status === 403 && (seconds || remaining === '0' || /rate limit/i.test(message)))
  )
    return undefined;
  const end = seconds
    ? Date.now() + Number(seconds) * 1000
    : remaining === '0'
      ? Number(reset) * 1000
      : NaN;
  return new Date(Math.max(end || Date.now() + 60_000, Date.now() + 1000));
}
