import { compareText, groupBy } from '../base/lists.ts';
import { countedRuns } from '../ci/changes.ts';
import type { CiRun } from '../ci/run.ts';
import type { RepositorySettings } from '../harness/settings.ts';
import type { CallOccurrence, MessageOccurrence } from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import { pullId } from '../record/reviews.ts';
import { familiesOf } from '../sessions/families.ts';
import type { Session } from '../sessions/session.ts';

/** A root session with its subagents and forks, a change in CI, or a reviewed pull request. */
export type Source = {
  /** As its occurrences name it. */
  id: string;
  startedAt: string;
  commit?: string;
  sessions: Session[];
  calls?: CallOccurrence[];
  messages?: MessageOccurrence[];
  workflows?: string[];
};

/** A transcript with no times is dated by `arrivals`, when it was uploaded, or else left out. */
export function sessionSources(
  { sessions, calls: allCalls, messages: all }: WorkRecord,
  arrivals: { id: string; endedAt: Date }[] = [],
): Source[] {
  const inFamily = familiesOf(sessions);
  const arrived = new Map(arrivals.map(({ id, endedAt }) => [id, endedAt.toISOString()]));
  const startOf = (it: Session): string => it.startedAt ?? arrived.get(it.id) ?? '';
  const calls = groupBy(allCalls, ({ session }) => session.rootId);
  const messages = groupBy(
    all.filter(({ review }) => !review),
    ({ session }) => session.rootId,
  );
  const oldestFirst = sessions.filter(startOf).sort((a, b) => compareText(startOf(a), startOf(b)));
  return [...groupBy(oldestFirst, (it) => inFamily(it).rootId)].map(([id, family]) => ({
    id,
    startedAt: startOf(family[0]),
    commit: family[0].commit,
    sessions: family,
    calls: calls.get(id),
    messages: messages.get(id),
  }));
}

/** A change is dated by its first run: one that was begun without a rule was not written under it. */
export function ciSources(
  runs: CiRun[],
  sessions: Session[],
  settings: RepositorySettings,
): Source[] {
  // A failed run without a log cannot show whether the mistake was made.
  const legible = runs.filter(({ failures }) => !failures.some(({ isLogGone }) => isLogGone));
  const changes = groupBy(countedRuns(legible, sessions, settings.ci), ({ change }) => change);
  return [...changes].map(([id, counted]) => ({
    id,
    startedAt: counted[0].run.at,
    commit: counted[0].run.sha,
    sessions: [],
    workflows: counted.map(({ run }) => run.workflow),
  }));
}

/** An approval with no comment counts too: there the mistake was not found. */
export function reviewSources({ reviews, messages }: WorkRecord): Source[] {
  return reviews.map(({ number, openedAt, commits }) => ({
    id: pullId(number),
    startedAt: openedAt,
    commit: commits[0],
    sessions: [],
    messages: messages.filter(({ review }) => review?.number === number),
  }));
}
