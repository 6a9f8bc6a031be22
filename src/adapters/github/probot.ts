import type { Logger } from 'pino';
import { Probot, ProbotOctokit } from 'probot';
import type { AppCredentials } from './app.ts';
import { patientFetch } from './fetch.ts';

/** The only use of Probot's code. It is a file of its own so that `run` need not install Probot. */
export function createProbot(
  { appId, privateKey, webhookSecret: secret }: AppCredentials,
  { baseUrl, log, pauseMs }: { baseUrl: string; log: Logger; pauseMs: number },
): Probot {
  // Left on, these plugins repeat a POST that may have worked, and wait out a rate limit while
  // holding a worker. The job is run again from the start instead, with fresh facts.
  const Octokit = ProbotOctokit.defaults((options: object) => ({
    ...options,
    retry: { enabled: false },
    throttle: { enabled: false },
  }));
  const request = { fetch: patientFetch(pauseMs) };
  return new Probot({ appId, privateKey, secret, baseUrl, log, Octokit, request });
}
