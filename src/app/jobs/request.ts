import type { Repository } from '../../adapters/github/app.ts';
import { ensureCheckRun } from '../../adapters/github/check-runs.ts';
import { unlessMissing, whyRefused } from '../../adapters/github/errors.ts';
import { patchesOf } from '../../adapters/github/pull-requests.ts';
import { snapshotAt } from '../../adapters/github/snapshot.ts';
import { finishRequest, loadRequest } from '../../adapters/store/requests.ts';
import type { UserRequest } from '../../adapters/store/tables.ts';
import { agentsIn } from '../../core/harness/loading.ts';
import { checkHarness } from '../../core/harness/check.ts';
import { costsInWords, costsOf } from '../../core/harness/cost.ts';
import { isPartOf } from '../../core/harness/harness.ts';
import { checkRunOf } from '../../core/report/check-run.ts';
import type { JobServices } from '../services.ts';
import { answerCommand } from './command.ts';

// An instruction file can import any other Markdown file.
const MAY_BE_HARNESS = /\.mdc?$|^\./;

export async function answerRequest(services: JobServices, rowId: string): Promise<void> {
  const { store } = services;
  const row = await loadRequest(store, rowId);
  if (!row || row.isDone) return;
  const repository = await services.repositoryFor(row.repositoryId);
  const { request } = row;
  if (repository && request.type === 'command')
    return answerCommand(services, repository, { ...row, request });
  if (repository && request.type === 'check') await checkPullRequest(services, repository, request);
  await finishRequest(store, rowId);
}

/** `harnessmith check`, on a pull request that touches the harness. */
async function checkPullRequest(
  { log }: JobServices,
  repository: Repository,
  { number, head, base }: Extract<UserRequest, { type: 'check' }>,
): Promise<void> {
  const paths = [...(await patchesOf(repository, number)).keys()].filter((it) =>
    MAY_BE_HARNESS.test(it),
  );
  const range = { ...repository.repo, basehead: `${base}...${head}`, per_page: 1 };
  const compared =
    paths.length > 0 &&
    (await unlessMissing(repository.octokit.rest.repos.compareCommitsWithBasehead(range)));
  if (!compared) return;
  const { harness: before } = await snapshotAt(repository, compared.data.merge_base_commit.sha);
  const { harness: after } = await snapshotAt(repository, head);
  const touchesHarness = paths.some((path) => isPartOf(before, path) || isPartOf(after, path));
  if (before.settings.dryRun || !touchesHarness) return;

  const { problems } = checkHarness(after, before.files);
  const costs = costsInWords(costsOf(agentsIn([], after), after));
  const run = checkRunOf(problems, costs, before);
  const refusal = await whyRefused(ensureCheckRun(repository, head, run));
  if (refusal)
    log.warn({ repositoryId: repository.id }, `GitHub refused the check run: ${refusal}`);
}
