import { findPullRequest, listOpenPullRequests } from '../../adapters/github/pull-requests.ts';
import type { Snapshot } from '../../adapters/github/snapshot.ts';
import { loadCauses, saveCauses } from '../../adapters/store/causes.ts';
import { loadCiRuns } from '../../adapters/store/ci-runs.ts';
import { loadProposals } from '../../adapters/store/proposals.ts';
import { loadWindow, sessionsToCritique } from '../../adapters/store/sessions.ts';
import type { RepositoryId } from '../../adapters/store/tables.ts';
import { analyse } from '../../core/analyse.ts';
import {
  isUnfinished,
  type Proposal,
  type PullRequest,
  type RepositoryFacts,
} from '../../core/plan/plan.ts';
import type { Services } from '../services.ts';

// A job that is stuck for longer than this no longer holds a pull request back.
const PATIENCE_MS = 10 * 60 * 1000;

/** All that the planner needs to know, from the store, the model and GitHub. */
export async function gatherFacts(
  { store, log, modelFor }: Services,
  id: RepositoryId,
  snapshot: Snapshot,
): Promise<RepositoryFacts & { wasModelAway: boolean }> {
  const { harness, isPublic } = snapshot;
  const ciRuns = await loadCiRuns(store, id);
  const waitingSince = [
    ...(await sessionsToCritique(store, id)).map(({ uploadedAt }) => uploadedAt),
    ...ciRuns.flatMap(({ dueAt }) => dueAt ?? []),
  ];
  const proposals = await loadProposals(store, id);
  const { rows, sessions } = await loadWindow(store, id);
  const model = modelFor(id);
  const { weaknesses, sessionCount, newCauses, modelErrors } = await analyse(
    {
      origins: rows,
      findings: rows.flatMap(({ findings }) => findings),
      sessions,
      ciRuns: ciRuns.map(({ run }) => run),
      harness,
      knownCauses: await loadCauses(store, id),
      settledCauses: proposals.flatMap((it) => (isUnfinished(it) ? [] : it.causes)),
    },
    model,
  );
  await saveCauses(store, id, newCauses);
  for (const { message, fault } of modelErrors) log.warn({ repositoryId: id, fault }, message);

  const hasGaps = modelErrors.length > 0 || rows.some(({ modelFault }) => modelFault);
  return {
    weaknesses,
    harness,
    audience: { isPublic, sessionCount, modelUse: !model ? 'none' : hasGaps ? 'partial' : 'full' },
    proposals,
    pullRequests: await pullRequestsOf(snapshot, proposals),
    isEvidencePending: waitingSince.some((since) => Date.now() - Number(since) < PATIENCE_MS),
    wasModelAway: modelErrors.some(({ isTemporary }) => isTemporary),
  };
}

async function pullRequestsOf(
  snapshot: Snapshot,
  proposals: Proposal[],
): Promise<Map<string, PullRequest>> {
  const pullRequests = await listOpenPullRequests(snapshot);
  for (const { branch } of proposals.filter(isUnfinished)) {
    const found = pullRequests.get(branch) ?? (await findPullRequest(snapshot, branch));
    if (found) pullRequests.set(branch, found);
  }
  return pullRequests;
}
