import { isDeepStrictEqual } from 'node:util';
import { pullRequestsOf } from '../../adapters/github/pull-requests.ts';
import { ancestryIn, type Snapshot } from '../../adapters/github/snapshot.ts';
import { addAliases } from '../../adapters/store/causes.ts';
import { loadProposals, saveProposal } from '../../adapters/store/proposals.ts';
import { loadRepository, updateRepository } from '../../adapters/store/repositories.ts';
import { loadRetrospectives } from '../../adapters/store/retrospectives.ts';
import { tokensInLastDays } from '../../adapters/store/usage.ts';
import { analyse } from '../../core/analyse.ts';
import { type Trends, trendsIn } from '../../core/ask/trends.ts';
import { unique } from '../../core/base/lists.ts';
import { ciSources, reviewSources, sessionSources } from '../../core/effect/sources.ts';
import { standingsOf } from '../../core/effect/standing.ts';
import { trialsOf } from '../../core/effect/trials.ts';
import { ModelError, orModelError } from '../../core/model.ts';
import { fileToCompress } from '../../core/plan/candidates.ts';
import type { RepositoryFacts } from '../../core/plan/facts.ts';
import { type Order, revisionFor } from '../../core/plan/orders.ts';
import { tracked } from '../../core/proposals/proposal.ts';
import type { Wishes } from '../../core/proposals/wishes.ts';
import { compression } from '../../core/remedy/compress.ts';
import { renamesIn } from '../../core/remedy/renames.ts';
import { prose } from '../../core/report/quoting.ts';
import { hasQuestions } from '../../core/survey/investigate.ts';
import type { JobServices } from '../services.ts';
import { loadEvidence } from './evidence.ts';
import { isReading } from './polling.ts';

// A model that takes longer than this no longer holds code's own changes back.
const PATIENCE_MS = 5 * 60 * 1000;

type Gathered = RepositoryFacts & {
  trends?: Trends;
  /** The survey job is about to answer something. */
  awaitsModel: boolean;
  /** Why the order's rewording cannot be had. */
  refusal?: string;
};

/** All that the planner needs to know, from the store and GitHub. It never waits for the model. */
export async function gatherFacts(
  services: JobServices,
  snapshot: Snapshot,
  wishes: Wishes,
  order?: Order,
): Promise<Gathered> {
  const { store } = services;
  const { id, harness, defaultBranch } = snapshot;
  const stored = await loadProposals(store, id);
  const pullRequests = await pullRequestsOf(snapshot, stored);
  const proposals = stored.map((it) => ({ ...tracked(it, pullRequests.get(it.branch), harness) }));
  // Read before the survey: a job that ends in between then only costs one more reconcile.
  const dueAt = (await loadRepository(store, id))?.surveyDueAt;
  // Asked first, so that a session that arrives meanwhile shows as waiting for its critique.
  const isPolling =
    (await isReading('reviews', store, id)) || (await isReading('checkpoints', store, id));
  const { inquiry, rows, ...evidence } = await loadEvidence(store, snapshot, proposals, wishes);
  // `run` cannot wait for the rate limit, and goes on with the newest evidence.
  const isPending = evidence.isPending || (isPolling && !services.isStateless);
  const { sessions, ciRuns, survey, now, quotesPeople = false } = inquiry;

  const model = harness.settingsFault ? undefined : services.storedModelFor(id);
  const waitedMs = dueAt ? Date.now() - Number(dueAt) : 0;
  const wasModelAway = Boolean(model) && (waitedMs < 0 || waitedMs > PATIENCE_MS);
  const analysis = await analyse({ ...inquiry, needsLooks: model && !wasModelAway });
  const { weaknesses, groups, grounds } = analysis;
  await addAliases(store, id, analysis.aliases);

  const hasMerged = proposals.some(({ merge }) => merge);
  const standings = await standingsOf(proposals, {
    harness,
    groups,
    topics: survey.topics,
    sources: {
      sessions: hasMerged ? sessionSources(sessions, rows) : [],
      reviews: hasMerged ? reviewSources(grounds.reviews, analysis.messages) : [],
      ci: hasMerged ? ciSources(ciRuns, sessions, harness.settings) : [],
    },
    contains: ancestryIn(snapshot),
  });
  for (const [index, proposal] of proposals.entries()) {
    if (!harness.settingsFault) Object.assign(proposal, standings.get(proposal.branch)?.record);
    // Through JSON, as the store has it: without the fields that are undefined.
    const [current, old] = JSON.parse(JSON.stringify([proposal, stored[index]])) as unknown[];
    if (!isDeepStrictEqual(current, old)) await saveProposal(store, id, proposal);
  }

  const path = fileToCompress(weaknesses, proposals, harness, wishes);
  const compressed = path ? await orModelError(compression(path, harness, model)) : undefined;
  const revision = order && (await revisionFor(order, proposals, harness, model));
  const isUnasked = [compressed, revision].some(
    (it) => it instanceof ModelError && it.fault === 'unasked',
  );
  // While sessions keep arriving, a survey would be out of date at once.
  const isDue = model && (isUnasked || ((!isPending || order) && hasQuestions(inquiry, analysis)));
  if (isDue && !dueAt) await updateRepository(store, id, { surveyDueAt: new Date() });
  const awaitsModel = Boolean(model && !wasModelAway && (isDue || dueAt));
  if (awaitsModel) await services.queues.survey.add(id);

  const newest = rows.reduce((latest, { endedAt }) => Math.max(latest, Number(endedAt)), 0);
  const reviewed = analysis.messages.flatMap(({ review }) => review?.number ?? []);
  const modelUse = !model ? 'none' : wasModelAway || survey.failure ? 'partial' : 'full';
  return {
    now,
    harness,
    defaultBranch,
    audience: {
      sessionCount: grounds.sessionCount,
      reviewCount: grounds.reviews.length,
      quotesPeople,
      modelUse,
    },
    unreadReviews: model
      ? undefined
      : { comments: reviewed.length, pulls: unique(reviewed).length },
    weaknesses,
    groups,
    wishes,
    renames: await renamesIn(harness),
    replays: survey.replays,
    tasks: (await loadRetrospectives(store, id)).flatMap(({ task }) => task ?? []).reverse(),
    trends: newest > 0 ? trendsIn(sessions, new Date(newest).toISOString()) : undefined,
    proposals,
    pullRequests,
    standings,
    trials: await trialsOf(harness, sessions, groups, proposals),
    compression: compressed instanceof ModelError ? undefined : compressed,
    revision: revision instanceof Error ? undefined : revision,
    refusal: revision instanceof Error ? refusalFor(revision, survey.failure) : undefined,
    isEvidencePending: isPending || awaitsModel,
    awaitsModel,
    wasModelAway,
    isStateless: services.isStateless,
    modelTokens: model && (await tokensInLastDays(store, id, 30)),
    modelNotes: model && [survey.failure ?? [], survey.last?.leftOut ?? []].flat(),
  };
}

function refusalFor(error: Error, lastFailure = 'The model has not answered in time.'): string {
  if (!(error instanceof ModelError)) return prose(error.message);
  return `${prose(error.fault === 'unasked' ? lastFailure : error.message)} I have left it as it was.`;
}
