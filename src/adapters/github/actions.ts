import type { RestEndpointMethodTypes } from '@octokit/rest';
import { uniqBy } from 'es-toolkit';
import { clip } from '../../core/base/text.ts';
import { DAY_MS } from '../../core/base/time.ts';
import { type CiLog, logFromText, readCiLog } from '../../core/ci/log.ts';
import type { CiRun } from '../../core/ci/run.ts';
import { redact } from '../../core/sessions/redact.ts';
import { fromWorkflowRun } from './ci-events.ts';
import { sparing, unless, withinReserve } from './errors.ts';
import { chunksOf, streaming } from './fetch.ts';
import { compare, type Remote } from './remote.ts';

const MAX_LOG_BYTES = 256 * 1024 * 1024;
const LOGS_PER_RUN = 5;
// A log can appear some minutes after its job ends, or never if the runner vanished.
const LOG_PATIENCE_MS = 15 * 60 * 1000;
const BACKFILLED = { days: 30, runs: 1000, failures: 150 };

type Job = RestEndpointMethodTypes['actions']['getJobForWorkflowRun']['response']['data'];

/** A run's failed jobs. If the rate limit is nearly spent, the time when it resets instead. */
export async function failuresOf(remote: Remote, run: CiRun): Promise<CiRun['failures'] | Date> {
  const [{ paginate, rest }, { repo }] = [remote.octokit, remote];
  if (!run.actions) return [];
  const attempt = { ...repo, run_id: run.actions.runId, attempt_number: run.actions.attempt };
  const list = rest.actions.listJobsForWorkflowRunAttempt;
  const failed = paginate(list, { ...attempt, per_page: 100 }, (page): Job[] =>
    sparing(page).filter(({ conclusion }) => conclusion === 'failure'),
  );
  const jobs = (await withinReserve(unless([404, 410], failed))) ?? [];
  if (jobs instanceof Date) return jobs;
  const stepOf = (job: Job): string =>
    job.steps?.find(({ conclusion }) => conclusion === 'failure')?.name ?? '';
  // The jobs of a matrix differ only in their name's brackets, so read one log for them all.
  const distinct = uniqBy(jobs, (it) => `${it.name.replace(/ \(.*/, '')} ${stepOf(it)}`);
  // A log that may still appear is an error, so that the job is retried.
  const gone = Date.now() - Date.parse(run.at) > LOG_PATIENCE_MS ? [404, 410] : [410];
  const failures: CiRun['failures'] = [];
  for (const job of distinct.slice(0, LOGS_PER_RUN)) {
    const log = await unless(gone, logOf(remote, job.id));
    const found = log ?? { ...logFromText(stepOf(job), ''), isLogGone: true };
    failures.push({ ...found, job: job.name, url: job.html_url ?? undefined });
  }
  return failures;
}

async function logOf({ octokit, repo }: Remote, job_id: number): Promise<CiLog> {
  // `fetch` follows the redirect to the log's own host, and leaves the token behind.
  const job = { ...repo, job_id, request: streaming() };
  const { data } = await octokit.rest.actions.downloadJobLogsForWorkflowRun(job);
  return readCiLog(chunksOf(data, MAX_LOG_BYTES));
}

export async function fixBetween(at: Remote, red: string, green: string): Promise<CiRun['fix']> {
  const files = (await compare(at, red, green))?.files ?? [];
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
  const passed = await list('success', BACKFILLED.runs);
  return [...passed, ...(await list('failure', BACKFILLED.failures))];
}
