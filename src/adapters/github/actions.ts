import type { RestEndpointMethodTypes } from '@octokit/rest';
import { uniqBy } from 'es-toolkit';
import { clip } from '../../core/base/text.ts';
import { DAY_MS } from '../../core/base/time.ts';
import { type CiLog, logFromText, readCiLog } from '../../core/ci/log.ts';
import type { CiRun } from '../../core/ci/run.ts';
import { redact } from '../../core/sessions/redact.ts';
import type { Remote } from './app.ts';
import { fromWorkflowRun } from './ci-events.ts';
import { hasStatus, reserveEnd, unlessMissing } from './errors.ts';

const MAX_LOG_BYTES = 256 * 1024 * 1024;
const LOGS_PER_RUN = 5;
// A log can appear some minutes after its job ends, or never if the runner vanished.
const LOG_PATIENCE_MS = 15 * 60 * 1000;
const BACKFILLED = { days: 30, runs: 1000, failures: 150 };

type Job = RestEndpointMethodTypes['actions']['getJobForWorkflowRun']['response']['data'];

/** A run's failed jobs. If the rate limit is nearly spent, the time when it resets instead. */
export async function failuresOf(
  remote: Remote,
  { actions, at }: CiRun,
): Promise<CiRun['failures'] | Date> {
  if (!actions) return [];
  const { octokit, repo } = remote;
  const listJobs = octokit.rest.actions.listJobsForWorkflowRunAttempt;
  const request = {
    ...repo,
    run_id: actions.runId,
    attempt_number: actions.attempt,
    per_page: 100,
  };
  const jobs: Job[] = [];
  try {
    for await (const { data, headers } of octokit.paginate.iterator(listJobs, request)) {
      const pauseEnd = reserveEnd(headers);
      if (pauseEnd) return pauseEnd;
      jobs.push(...data.filter(({ conclusion }) => conclusion === 'failure'));
    }
  } catch (error) {
    if (!hasStatus(error, 404, 410)) throw error;
  }

  const failures: CiRun['failures'] = [];
  const stepOf = (job: Job): string | undefined =>
    job.steps?.find(({ conclusion }) => conclusion === 'failure')?.name;
  // The jobs of a matrix differ only in their name's brackets, so read one log for them all.
  const distinct = uniqBy(jobs, (it) => `${it.name.replace(/ \(.*/, '')} ${stepOf(it)}`);
  for (const job of distinct.slice(0, LOGS_PER_RUN)) {
    const log = (await logOf(remote, job.id, Date.parse(at))) ?? {
      ...logFromText(stepOf(job) ?? '', ''),
      isLogGone: true,
    };
    failures.push({ ...log, job: job.name, url: job.html_url ?? undefined });
  }
  return failures;
}

/** Undefined if the log is gone for good. Throws if it may still appear, so the job is retried. */
async function logOf(
  { octokit, repo }: Remote,
  jobId: number,
  endedAt: number,
): Promise<CiLog | undefined> {
  try {
    // `fetch` follows the redirect to the log's own host, and leaves the token behind.
    const request = { parseSuccessResponseBody: false, signal: AbortSignal.timeout(5 * 60 * 1000) };
    const { data } = await octokit.rest.actions.downloadJobLogsForWorkflowRun({
      ...repo,
      job_id: jobId,
      request,
    });
    return await readCiLog(capped(data as AsyncIterable<Uint8Array>));
  } catch (error) {
    const isOverdue = Date.now() - endedAt > LOG_PATIENCE_MS;
    if (hasStatus(error, 410) || (hasStatus(error, 404) && isOverdue)) return undefined;
    throw error;
  }
}

async function* capped(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Buffer> {
  let bytes = 0;
  for await (const chunk of chunks) {
    yield Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    if ((bytes += chunk.length) > MAX_LOG_BYTES) return;
  }
}

export async function fixBetween(
  { octokit, repo }: Remote,
  red: string,
  green: string,
): Promise<NonNullable<CiRun['fix']>> {
  const compared = await unlessMissing(
    octokit.rest.repos.compareCommitsWithBasehead({ ...repo, basehead: `${red}...${green}` }),
  );
  const files = compared?.data.files ?? [];
  const patches = files.map((file) => `--- ${file.filename}\n${file.patch ?? ''}`);
  const patch = clip(patches.join('\n'), 30_000);
  return {
    paths: files.slice(0, 50).map(({ filename }) => filename),
    patch: clip(redact(patch.replaceAll('\0', '')), 2000),
  };
}

/** The last 30 days' runs. The passing runs show which failures were flaky or fixed. */
export async function recentRuns({ octokit, repo }: Remote): Promise<CiRun[]> {
  const { data: repository } = await octokit.rest.repos.get(repo);
  const since = new Date(Date.now() - BACKFILLED.days * DAY_MS).toISOString().slice(0, 10);
  const listRuns = octokit.rest.actions.listWorkflowRunsForRepo;
  const list = async (status: 'failure' | 'success', limit: number): Promise<CiRun[]> => {
    const runs: CiRun[] = [];
    const request = { ...repo, status, created: `>=${since}`, per_page: 100 };
    for await (const { data } of octokit.paginate.iterator(listRuns, request)) {
      runs.push(...data.flatMap((run) => fromWorkflowRun(run, repository) ?? []));
      if (runs.length >= limit) break;
    }
    return runs.slice(0, limit);
  };
  return [
    ...(await list('success', BACKFILLED.runs)),
    ...(await list('failure', BACKFILLED.failures)),
  ];
}
