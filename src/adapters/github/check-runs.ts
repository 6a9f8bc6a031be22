import { clip, plural } from '../../core/base/text.ts';
import { prose } from '../../core/report/quoting.ts';
import type { Repository } from './app.ts';

const NAME = 'harnessmith check';

export async function ensureCheckRun(
  { octokit, repo, bot }: Repository,
  sha: string,
  problems: string[],
  costs: string[],
): Promise<void> {
  const { data } = await octokit.rest.checks.listForRef({ ...repo, ref: sha, check_name: NAME });
  if (data.check_runs.some(({ app }) => `${app?.slug}[bot]` === bot)) return;
  const listed = problems.slice(0, 30).map((problem) => `- ${prose(clip(problem, 1000))}`);
  await octokit.rest.checks.create({
    ...repo,
    name: NAME,
    head_sha: sha,
    conclusion: problems.length > 0 ? 'failure' : 'success',
    output: {
      title: problems.length > 0 ? plural(problems.length, 'problem') : 'The harness is in order',
      summary:
        listed.join('\n') ||
        ['The budget, LOCKED blocks, required sections, settings and hook rules pass.', ...costs]
          .map(prose)
          .join(' '),
    },
  });
}
