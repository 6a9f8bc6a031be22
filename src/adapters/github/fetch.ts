import { setTimeout } from 'node:timers/promises';
import { Octokit } from '@octokit/rest';

// Later versions have breaking changes, and without a version GitHub chooses one.
const API_VERSION = '2022-11-28';
const REPEATS = 3;
const TIMEOUT_MS = 60_000;
// Tokens, trees and commits that nothing points at do no harm if they are made twice.
const HARMLESS_POST = /\/(?:access_tokens|git\/trees|git\/commits)$/;

/** A `fetch` that names the version of GitHub's REST API that the App is written for. */
function versionedFetch(url: string, init: RequestInit): Promise<Response> {
  const headers = new Headers(init.headers);
  headers.set('x-github-api-version', API_VERSION);
  return fetch(url, { ...init, headers });
}

/**
 * A `fetch` that repeats what is safe to repeat. A job makes a dozen requests, and would otherwise
 * rarely get through while GitHub is flaky. Octokit's retry plugin would also repeat writes.
 */
export function patientFetch(pauseMs: number): typeof versionedFetch {
  return async (url, init) => {
    const isSafe = init.method === 'GET' || HARMLESS_POST.test(url);
    for (let repeat = 0; ; repeat++) {
      const signal = init.signal ?? AbortSignal.timeout(TIMEOUT_MS);
      const attempt = versionedFetch(url, { ...init, signal });
      if (!isSafe || repeat === REPEATS) return attempt;
      const response = await attempt.catch(() => undefined);
      if (response && response.status < 500) return response;
      await response?.body?.cancel();
      await setTimeout(pauseMs * 2 ** repeat);
    }
  };
}

/** A client for a token, or for nobody. It prints nothing, since most 404s are expected. */
export function connect(baseUrl: string, auth?: string, fetch = versionedFetch): Octokit {
  const log = { debug() {}, info() {}, warn() {}, error() {} };
  return new Octokit({ baseUrl: baseUrl.replace(/\/$/, ''), auth, log, request: { fetch } });
}

/** Octokit's options for a large body, which `chunksOf` then reads. */
export function streaming(): { parseSuccessResponseBody: false; signal: AbortSignal } {
  return { parseSuccessResponseBody: false, signal: AbortSignal.timeout(5 * TIMEOUT_MS) };
}

export async function* chunksOf(body: unknown, mostBytes = Infinity): AsyncGenerator<Buffer> {
  let bytes = 0;
  for await (const chunk of body as AsyncIterable<Uint8Array>) {
    yield Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    if ((bytes += chunk.length) > mostBytes) return;
  }
}
