import { ensurePullRequest, updateDescription } from '../../adapters/github/pull-requests.ts';
import { type Snapshot, takeSnapshot } from '../../adapters/github/snapshot.ts';
import { deleteProposal, saveProposal } from '../../adapters/store/proposals.ts';
import { loadRepository, markReconciled, oweReconcile } from '../../adapters/store/repositories.ts';
import type { RepositoryId } from '../../adapters/store/tables.ts';
import { InputError } from '../../core/input-error.ts';
import { type Action, plan } from '../../core/plan/plan.ts';
import type { Services } from '../services.ts';
import { gatherFacts } from './facts.ts';

/** The only job that writes to GitHub: gather the facts, let the planner decide, and apply. */
export async function reconcile(services: Services, id: RepositoryId): Promise<void> {
  const { store, log } = services;
  const repository = await loadRepository(store, id);
  const github = await services.github();
  if (!repository || !github) return;

  const snapshot = await takeSnapshot(github.probot, repository);
  if (!snapshot) {
    log.warn({ repositoryId: id }, 'The repository is gone, archived, empty or uninstalled');
    return markReconciled(store, id, repository.requested);
  }
  const facts = await gatherFacts(services, id, snapshot).catch((error: unknown) => {
    // The repository's settings are invalid, and no retry will mend them.
    if (!(error instanceof InputError)) throw error;
    log.warn({ repositoryId: id }, `Proposing nothing. ${error.message}`);
  });
  if (!facts) return markReconciled(store, id, repository.requested);
  for (const action of plan(facts)) {
    await apply(services, id, snapshot, action);

    log.info(
      { repositoryId: id, action: action.type, branch: action.proposal.branch },
      'Applied an action',
    );
  }
  // With the model away, the rest was planned without it. The sweep brings the repository back.
  if (facts.wasModelAway) await oweReconcile(store, id);
  await markReconciled(store, id, repository.requested);
}

async function apply(
  { store }: Services,
  id: RepositoryId,
  snapshot: Snapshot,
  action: Action,
): Promise<void> {
  const { proposal } = action;
  switch (action.type) {
    case 'open': {
      await saveProposal(store, id, proposal);
      const pullRequest = await ensurePullRequest(snapshot, proposal, action.files);
      return saveProposal(store, id, { ...proposal, ...pullRequest });
    }
    case 'describe':
      await updateDescription(snapshot, action.number, proposal.body);
      return saveProposal(store, id, proposal);
    case 'record':
      return saveProposal(store, id, proposal);
    case 'discard':
      return deleteProposal(store, id, proposal.branch);
  }
}
