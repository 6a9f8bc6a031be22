import { openRepository } from '../../adapters/github/app.ts';
import { loadRepository } from '../../adapters/store/repositories.ts';
import { finishRequest, loadRequest } from '../../adapters/store/requests.ts';
import type { Services } from '../services.ts';
import { checkPullRequest } from './check.ts';
import { answerCommand } from './command.ts';

export async function answerRequest(services: Services, rowId: string): Promise<void> {
  const { store } = services;
  const row = await loadRequest(store, rowId);
  if (!row || row.isDone) return;
  const [stored, github] = [await loadRepository(store, row.repositoryId), await services.github()];
  const repository = stored && github && (await openRepository(github.probot, stored));
  const { request } = row;
  if (repository && request.type === 'command')
    return answerCommand(services, repository, { ...row, request });
  if (repository && request.type === 'check') await checkPullRequest(services, repository, request);
  await finishRequest(store, rowId);
}
