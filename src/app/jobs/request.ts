import { openRepository } from '../../adapters/github/app.ts';
import { loadRepository } from '../../adapters/store/repositories.ts';
import { finishRequest, loadRequest } from '../../adapters/store/requests.ts';
import type { Services } from '../services.ts';
import { checkPullRequest } from './check.ts';

export async function answerRequest(services: Services, rowId: string): Promise<void> {
  const { store } = services;
  const row = await loadRequest(store, rowId);
  if (!row || row.isDone) return;
  const [stored, github] = [await loadRepository(store, row.repositoryId), await services.github()];
  const repository = stored && github && (await openRepository(github.probot, stored));
  if (repository) await checkPullRequest(services, repository, row.request);
  await finishRequest(store, rowId);
}
