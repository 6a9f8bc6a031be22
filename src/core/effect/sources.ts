import { compareText, groupBy } from '../base/lists.ts';
import { countedRuns } from '../ci/changes.ts';
import type { CiRun } from '../ci/run.ts';
import { pullId, type ReviewedPull } from '../findings/reviews.ts';
import type { RepositorySettings } from '../harness/settings.ts';
import { familiesOf } from '../sessions/families.ts';
import { type Message, messagesIn } from '../sessions/messages.ts';
import type { Session } from '../sessions/session.ts';
import { stepsOf } from '../sessions/steps.ts';
import { endsUnfinished } from '../sessions/unfinished.ts';
import { typedName } from '../shell/roles.ts';

/** A root session with its subagents and forks, a change in CI, or a reviewed pull request. */
export type Source = {
  /** As its findings name it. */
  id: string;
  startedAt: string;
  commit?: string;
  sessions: Session[];
  /** The commands that it ran, or the workflows that ran on it. */
  names: Set<string>;
  messages: Message[];
  isUnfinished: boolean;
};

/** What the store knows of a session. */
type Row = {
  id: string;
  endedAt: Date;
  size: number;
  critiquedSize: number;
};

/** Without those that have not been critiqued yet, which would look free of mistakes. */
export function sessionSources(sessions: Session[], rows: Row[]): Source[] {
  const critiqued = new Map(
    rows.filter((it) => it.critiquedSize >= it.size).map((it) => [it.id, it]),
  );
  const inFamily = familiesOf(sessions);
  const startOf = (it: Session): string =>
    it.startedAt ?? critiqued.get(it.id)?.endedAt.toISOString() ?? '';
  const messages = groupBy(messagesIn(sessions), ({ session }) => inFamily(session).rootId);
  const oldestFirst = sessions.toSorted((a, b) => compareText(startOf(a), startOf(b)));
  return [...groupBy(oldestFirst, (it) => inFamily(it).rootId)]
    .filter(([, family]) => family.every(({ id }) => critiqued.has(id)))
    .map(([id, family]) => ({
      id,
      startedAt: startOf(family[0]),
      commit: family[0].commit,
      sessions: family,
      names: new Set(family.flatMap(stepsOf).flatMap(({ segments }) => segments.map(typedName))),
      messages: messages.get(id) ?? [],
      isUnfinished: endsUnfinished(family.findLast((it) => !it.id.includes('/')) ?? family[0]),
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
    names: new Set(counted.map(({ run }) => run.workflow)),
    messages: [],
    isUnfinished: false,
  }));
}

/** An approval with no comment counts too: there the mistake was not found. */
export function reviewSources(pulls: ReviewedPull[], messages: Message[]): Source[] {
  return pulls.map(({ number, openedAt, commits }) => ({
    id: pullId(number),
    startedAt: openedAt,
    commit: commits[0],
    sessions: [],
    names: new Set(),
    messages: messages.filter(({ review }) => review?.number === number),
    isUnfinished: false,
  }));
}
