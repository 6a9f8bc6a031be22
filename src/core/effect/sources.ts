import { sortBy, uniq } from 'es-toolkit';
import { groupBy } from '../base/lists.ts';
import { type CiRun, countedRuns } from '../ci/run.ts';
import type { Edit } from '../harness/edit.ts';
import type { RepositorySettings } from '../harness/settings.ts';
import type { Weakness } from '../ledger/weakness.ts';
import { callsAmong, ciEvidenceIn, reviewOf } from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import { pullId } from '../record/reviews.ts';
import { familiesOf } from '../sessions/families.ts';
import type { Session } from '../sessions/session.ts';

/** A root session with its subagents and forks, a change in CI, or a reviewed pull request. */
export type Source = Partial<Pick<WorkRecord, 'calls' | 'messages'>> & {
  /** As its occurrences name it. */
  id: string;
  startedAt: string;
  commit?: string;
  sessions: Session[];
  workflows?: string[];
};

export type SourceKind = 'sessions' | 'ci' | 'reviews';

/** Which sources could have hit a weakness. It is fixed when a change is proposed. */
export type Exposure =
  | { type: 'ci'; workflows: string[] }
  /** Those that ran a command which holds one of these texts. */
  | { type: 'commands'; names: string[]; cure?: string }
  /** Those that came to the moment which the rule guards. */
  | { type: 'gate' }
  /** Those sessions, or reviewed pull requests, whose messages the model has labelled. */
  | { type: 'model'; inReviews?: boolean }
  | { type: 'all' };

export function exposureOf({ occurrences, signs, cure }: Weakness, edit?: Edit): Exposure {
  const workflows = uniq(ciEvidenceIn(occurrences).map(({ workflow }) => workflow));
  if (workflows.length > 0) return { type: 'ci', workflows };
  if (edit?.kind === 'hook' && 'require' in edit.rule) return { type: 'gate' };
  if (2 * occurrences.filter(reviewOf).length >= occurrences.length)
    return { type: 'model', inReviews: true };
  if (2 * callsAmong(occurrences).length <= occurrences.length) return { type: 'model' };
  // Without a known way to get it right, a session that got it right cannot be told from any other.
  const commands = signs.flatMap(({ command }) => command ?? []);
  if (!cure || commands.length === 0) return { type: 'all' };
  return { type: 'commands', names: uniq([...commands, cure]).sort(), cure };
}

export function sourceKindOf(exposure?: Exposure): SourceKind {
  if (exposure?.type === 'model' && exposure.inReviews) return 'reviews';
  return exposure?.type === 'ci' ? 'ci' : 'sessions';
}

/** A transcript with no times is dated by `arrivals`, when it was uploaded, or else left out. */
export function sessionSources(
  { sessions, calls, messages }: WorkRecord,
  arrivals: { id: string; endedAt: Date }[] = [],
): Source[] {
  const inFamily = familiesOf(sessions);
  const arrived = new Map(arrivals.map(({ id, endedAt }) => [id, endedAt.toISOString()]));
  const startOf = (it: Session): string => it.startedAt ?? arrived.get(it.id) ?? '';
  const callsBy = groupBy(calls, ({ session }) => session.rootId);
  const messagesBy = groupBy(messages, ({ session, review }) => !review && session.rootId);
  const oldestFirst = sortBy(sessions.filter(startOf), [startOf]);
  return [...groupBy(oldestFirst, (it) => inFamily(it).rootId)].map(([id, family]) => ({
    id,
    startedAt: startOf(family[0]),
    commit: family[0].commit,
    sessions: family,
    calls: callsBy.get(id),
    messages: messagesBy.get(id),
  }));
}

/** A change is dated by its first run: one that was begun without a rule was not written under it. */
export function ciSources(runs: CiRun[], all: Session[], { ci }: RepositorySettings): Source[] {
  // A failed run without a log cannot show whether the mistake was made.
  const legible = runs.filter(({ failures }) => !failures.some(({ isLogGone }) => isLogGone));
  return [...groupBy(countedRuns(legible, all, ci), (it) => it.change)].map(([id, counted]) => ({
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
