import { randomBytes } from 'node:crypto';

let ids = 0;

/** A job's log as GitHub serves it: a step that passes, one that fails, and the clean-up. */
export function jobLog(command, output) {
  const step = (script, lines) => [
    `##[group]Run ${script.split('\n')[0]}`,
    ...script.split('\n'),
    'shell: /usr/bin/bash -e {0}',
    '##[endgroup]',
    ...lines,
  ];
  const lines = [
    ...step('npm ci', ['npm warn retrying after ECONNRESET']),
    ...step(command, [...output.split('\n'), '##[error]Process completed with exit code 1.']),
    'Post job cleanup.',
  ];
  return lines.map((line) => `2026-03-01T10:00:00.0000000Z ${line}\n`).join('');
}

export const unformatted = (file = 'cart.ts') =>
  jobLog(
    'npm run format:check',
    `[warn] ${file}\n[warn] Code style issues found in the above file.`,
  );

/** Adds a finished run to a repository. It fails in one job for each log. */
export function addRun(repo, branch, logs, extra = {}) {
  const id = ++ids;
  const address = `https://github.example/acme/${repo.name}/actions/runs/${id}`;
  const jobs = logs.map((log, leg) => ({
    id: ++ids,
    name: `check (${leg})`,
    conclusion: 'failure',
    html_url: `${address}/job/${ids}`,
    steps: [{ name: 'Run npm run format:check', conclusion: 'failure' }],
    log,
  }));
  const run = {
    id,
    run_attempt: 1,
    path: '.github/workflows/ci.yml',
    conclusion: logs.length > 0 ? 'failure' : 'success',
    updated_at: new Date(Date.UTC(2026, 5, 1) + id * 60_000).toISOString(),
    head_sha: randomBytes(20).toString('hex'),
    head_branch: branch,
    head_commit: { message: 'Work', author: { name: 'Dev', email: 'dev@example.com' } },
    head_repository: { id: repo.id },
    html_url: address,
    pull_requests: [{ number: id }],
    jobs,
    ...extra,
  };
  repo.runs.push(run);
  return run;
}
