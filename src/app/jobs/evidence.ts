import { quotesPeopleIn, type Snapshot } from '../../adapters/github/snapshot.ts';
import { loadMemory } from '../../adapters/store/causes.ts';
import { loadCiRuns } from '../../adapters/store/ci-runs.ts';
import { loadRepository } from '../../adapters/store/repositories.ts';
import { loadReviewedPulls } from '../../adapters/store/reviews.ts';
import { uncritiquedSince } from '../../adapters/store/sessions.ts';
import { loadSurvey } from '../../adapters/store/surveys.ts';
import type { Store } from '../../adapters/store/tables.ts';
import { type Loaded, loadWindow } from '../../adapters/store/window.ts';
import type { CiRun } from '../../core/ci/run.ts';
import { dismissedIn } from '../../core/proposals/dismissals.ts';
import { decisionsIn, type Proposal } from '../../core/proposals/proposal.ts';
import { knownIn } from '../../core/proposals/states.ts';
import { isWanted, type Wishes } from '../../core/proposals/wishes.ts';
import type { Inquiry } from '../../core/survey/investigate.ts';
import type { Survey } from '../../core/survey/record.ts';

// A job that is stuck for longer than this no longer holds a pull request back.
const PATIENCE_MS = 10 * 60 * 1000;

type Stored = {
  inquiry: Inquiry & { survey: Survey; ciRuns: CiRun[] };
  rows: Loaded['rows'];
  /** Sessions or CI logs are still being read, so the counts are about to change. */
  isPending: boolean;
};

/** A repository's evidence from the store, as the survey job and the reconcile job both see it. */
export async function loadEvidence(
  store: Store,
  snapshot: Snapshot,
  proposals: Proposal[],
  wishes: Wishes,
): Promise<Stored> {
  const { id, harness } = snapshot;
  const { window } = harness.settings;
  const ciRows = await loadCiRuns(store, id, window.days);
  const waitingSince = [
    ...(await uncritiquedSince(store, id)),
    ...ciRows.flatMap(({ dueAt }) => dueAt ?? []),
  ];
  const { rows, sessions } = await loadWindow(store, id, window);
  const muted = [...wishes.muted, ...dismissedIn(harness)];
  const inquiry = {
    now: new Date(),
    origins: rows.map(({ id, rootId, uploader }) => ({
      id,
      rootId,
      person: uploader.startsWith('user ') ? uploader : undefined,
    })),
    findings: rows.flatMap(({ findings }) => findings),
    sessions,
    ciRuns: ciRows.filter(({ dueAt }) => !dueAt).map(({ run }) => run),
    reviews: await loadReviewedPulls(store, id, window.days),
    harness,
    memory: await loadMemory(store, id),
    survey: await loadSurvey(store, id),
    known: knownIn(proposals, { muted }),
    decisions: [...decisionsIn(proposals, harness), ...muted],
    isWanted: (weaknessId: string) => isWanted(weaknessId, wishes.wanted),
    quotesPeople: quotesPeopleIn(snapshot, (await loadRepository(store, id))?.pairedQuoting),
  };
  const isPending =
    rows.some(({ isOutdated }) => isOutdated) ||
    waitingSince.some((since) => Date.now() - Number(since) < PATIENCE_MS);
  return { inquiry, rows, isPending };
}
