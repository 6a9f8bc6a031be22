import type { CheckRun } from '../../core/report/check-run.ts';
import type { Repository } from './remote.ts';

const NAME = 'harnessmith check';

export async function ensureCheckRun(
  { octokit, repo, bot }: Repository,
  sha: string,
  run: CheckRun,
): Promise<void> {
  const { data } = await octokit.rest.checks.listForRef({ ...repo, ref: sha, check_name: NAME });
  if (data.check_runs.some(({ app }) => `${app?.slug}[bot]` === bot)) return;
  await octokit.rest.checks.create({ ...repo, name: NAME, head_sha: sha, ...run });
}
