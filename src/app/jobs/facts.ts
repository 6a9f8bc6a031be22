import { pullRequestsOf } from '../../adapters/github/pull-requests.ts';
import { ancestryIn, quotesPeopleIn, type Snapshot } from '../../adapters/github/snapshot.ts';
import { addToMemory, loadMemory } from '../../adapters/store/causes.ts';
import { loadCiRuns } from '../../adapters/store/ci-runs.ts';
import { loadProposals, saveProposal } from '../../adapters/store/proposals.ts';
import { loadRetrospectives } from '../../adapters/store/retrospectives.ts';
import { uncritiquedSince } from '../../adapters/store/sessions.ts';
import { tokensInLastDays } from '../../adapters/store/usage.ts';
import { loadWindow } from '../../adapters/store/window.ts';
import { analyse } from '../../core/analyse.ts';
import { type Trends, trendsIn } from '../../core/ask/trends.ts';
import { ciSources, sessionSources } from '../../core/effect/sources.ts';
import { standingsOf } from '../../core/effect/standing.ts';
import { ModelError, orModelError } from '../../core/model.ts';
import { fileToCompress } from '../../core/plan/candidates.ts';
import type { RepositoryFacts } from '../../core/plan/facts.ts';
import { decisionsIn, tracked } from '../../core/proposals/proposal.ts';
import { isWanted, type Wishes } from '../../core/proposals/wishes.ts';
import { compression } from '../../core/remedy/compress.ts';
import type { Services } from '../services.ts';

// A job that is stuck for longer than this no longer holds a pull request back.
const PATIENCE_MS = 10 * 60 * 1000;

/** All that the planner needs to know, from the store, the model and GitHub. What it learns is stored. */
export async function gatherFacts(
  { store, log, modelFor }: Services,
  snapshot: Snapshot,
  wishes: Wishes,
): Promise<RepositoryFacts & { trends?: Trends }> {
  const { id, harness, defaultBranch } = snapshot;
  const { settings } = harness;
  const stored = await loadProposals(store, id);
  const pullRequests = await pullRequestsOf(snapshot, stored);
  const proposals = stored.map((it) => ({ ...tracked(it, pullRequests.get(it.branch), harness) }));

  const ciRows = await loadCiRuns(store, id, settings.window.days);
  const waitingSince = [
    ...(await uncritiquedSince(store, id)),
    ...ciRows.flatMap(({ dueAt }) => dueAt ?? []),
  ];
  const ciRuns = ciRows.filter(({ dueAt }) => !dueAt).map(({ run }) => run);
  const { rows, sessions } = await loadWindow(store, id, settings.window);
  const model = harness.settingsFault ? undefined : modelFor(id);
  const { weaknesses, groups, sessionCount, learnt, modelErrors } = await analyse(
    {
      origins: rows,
      findings: rows.flatMap(({ findings }) => findings),
      sessions,
      ciRuns,
      harness,
      memory: await loadMemory(store, id),
      decisions: decisionsIn(proposals, harness),
      isWanted: (weaknessId) => isWanted(weaknessId, wishes.wanted),
    },
    model,
  );
  await addToMemory(store, id, learnt);

  const hasMerged = proposals.some(({ merge }) => merge);
  const sources = {
    sessions: hasMerged ? sessionSources(sessions, rows) : [],
    ci: hasMerged ? ciSources(ciRuns, sessions, settings) : [],
  };
  const standings = await standingsOf(proposals, {
    harness,
    groups,
    sources,
    contains: ancestryIn(snapshot),
  });
  for (const [index, proposal] of proposals.entries()) {
    const isWatched = !proposal.report && !harness.settingsFault;
    const observations = isWatched ? standings.get(proposal.branch)?.observations : undefined;
    if (observations) proposal.observations = observations;
    if (observations || proposal.state !== stored[index]?.state)
      await saveProposal(store, id, proposal);
  }

  const path = fileToCompress(weaknesses, proposals, harness, wishes);
  const compressed = path ? await orModelError(compression(path, harness, model)) : undefined;
  if (compressed instanceof ModelError) modelErrors.push(compressed);
  for (const { message, fault } of modelErrors) log.warn({ repositoryId: id, fault }, message);

  const newest = rows.reduce((latest, { endedAt }) => Math.max(latest, Number(endedAt)), 0);
  const hasGaps = modelErrors.length > 0 || rows.some(({ modelFault }) => modelFault);
  return {
    now: new Date(),
    harness,
    defaultBranch,
    audience: {
      sessionCount,
      quotesPeople: quotesPeopleIn(snapshot),
      modelUse: !model ? 'none' : hasGaps ? 'partial' : 'full',
    },
    weaknesses,
    groups,
    wishes,
    tasks: (await loadRetrospectives(store, id)).flatMap(({ task }) => task ?? []).reverse(),
    trends: newest > 0 ? trendsIn(sessions, new Date(newest).toISOString()) : undefined,
    proposals,
    pullRequests,
    standings,
    compression: compressed instanceof ModelError ? undefined : compressed,
    isEvidencePending:
      rows.some(({ isOutdated }) => isOutdated) ||
      waitingSince.some((since) => Date.now() - Number(since) < PATIENCE_MS),
    wasModelAway: modelErrors.some(({ isTemporary }) => isTemporary),
    modelTokens: model && (await tokensInLastDays(store, id, 30)),
  };
}
