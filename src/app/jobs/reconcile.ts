import {
  ensurePullRequest,
  findPullRequest,
  updateDescription,
} from '../../adapters/github/pull-requests.ts';
import { type Snapshot, takeSnapshot } from '../../adapters/github/snapshot.ts';
import { loadCauses, saveCauses } from '../../adapters/store/causes.ts';
import { deleteProposal, loadProposals, saveProposal } from '../../adapters/store/proposals.ts';
import { loadRepository, markReconciled, oweReconcile } from '../../adapters/store/repositories.ts';
import { loadWindow, sessionsToCritique } from '../../adapters/store/sessions.ts';
import type { RepositoryId } from '../../adapters/store/tables.ts';
import { analyse } from '../../core/analyse.ts';
import { unique } from '../../core/lists.ts';
import {
  type Action,
  isUnfinished,
  plan,
  type PullRequest,
  type RepositoryFacts,
} from '../../core/plan/plan.ts';
import type { Services } from '../services.ts';

// A critique that is stuck for longer than this no longer holds a pull request back.
const PATIENCE_MS = 10 * 60 * 1000;

/** The only job that writes to GitHub: gather the facts, let the planner decide, and apply. */
export async function reconcile(services: Services, id: RepositoryId): Promise<void> {
  const { store, log } = services;
  const repository = await loadRepository(store, id);
  const github = await services.github();
  if (!repository || !github) return;

  const snapshot = await takeSnapshot(github.probot, repository);
  const facts = await gatherFacts(services, id, snapshot);
  for (const action of plan(facts)) {
    await apply(services, id, snapshot, action);
    const { branch, state } = action.proposal;
    log.info({ repositoryId: id, action: action.type, branch, state }, 'Applied an action');
  }
  // With the model away, the rest was planned without it. The sweep brings the repository back.
  if (facts.wasModelAway) await oweReconcile(store, id);
  await markReconciled(store, id, repository.requested);
}

async function gatherFacts(
  { store, log, modelFor }: Services,
  id: RepositoryId,
  snapshot: Snapshot,
): Promise<RepositoryFacts & { wasModelAway: boolean }> {
  const { harness, isPublic } = snapshot;
  const pending = await sessionsToCritique(store, id);
  const sessions = await loadWindow(store, id);
  const findings = sessions.flatMap((session) => session.findings);
  const knownCauses = await loadCauses(store, id);
  const { weaknesses, newCauses, modelErrors } = await analyse(
    { findings, knownCauses, harness },
    modelFor(id),
  );
  await saveCauses(store, id, newCauses);
  for (const { message, fault } of modelErrors) log.warn({ repositoryId: id, fault }, message);

  const proposals = await loadProposals(store, id);
  const pullRequests = new Map<string, PullRequest>();
  for (const { branch } of proposals.filter(isUnfinished)) {
    const pullRequest = await findPullRequest(snapshot, branch);
    if (pullRequest) pullRequests.set(branch, pullRequest);
  }
  return {
    weaknesses,
    harness,
    audience: { isPublic, sessionCount: unique(sessions.map(({ rootId }) => rootId)).length },
    proposals,
    pullRequests,
    isEvidencePending: pending.some(({ uploadedAt }) => Date.now() - +uploadedAt < PATIENCE_MS),
    wasModelAway: modelErrors.some(({ isTemporary }) => isTemporary),
  };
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
      const pullRequest = await ensurePullRequest(snapshot, proposal, action.newText);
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
