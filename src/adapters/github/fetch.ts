import { setTimeout } from 'node:timers/promises';

const REPEATS = 3;
const TIMEOUT_MS = 60_000;
// Tokens, trees and commits that nothing points at do no harm if they are made twice.
const HARMLESS_POST = /\/(?:access_tokens|git\/trees|git\/commits)$/;

/**
 * A `fetch` that repeats what is safe to repeat. A job makes a dozen requests, and would otherwise
 * rarely get through while GitHub is flaky. Octokit's retry plugin would also repeat writes.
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
