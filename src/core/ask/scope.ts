import { hasMade } from '../ci/changes.ts';
import type { CiRun } from '../ci/run.ts';
import type { RetroRequest } from '../proposals/comment-command.ts';
import type { Occurrence } from '../record/occurrence.ts';
import { pullId, type ReviewedPull } from '../record/reviews.ts';
import { shortId } from '../report/citations.ts';
import type { Session } from '../sessions/session.ts';
import {
  findSession,
  type History,
  noSuchSession,
  recentSessions,
  timeOf,
  withRelatives,
} from './history.ts';

/** The pull request on which a retrospective is asked for. */
export type PullRequestWork = {
  branch: string;
  commits: string[];
  text: string;
  isFork: boolean;
  isDefaultBranch: boolean;
  at: string;
};

export type RetroTarget = RetroRequest & { pullRequest?: PullRequestWork };

/** What a retrospective is about. */
export type Scope = {
  sessions: Session[];
  ciRuns: CiRun[];
  reviews: ReviewedPull[];
  /** It is the whole window, or all since some time, and not one piece of work. */
  isWindow?: boolean;
  isPeriod?: boolean;
  name: string;
  /** Set when the requested sessions were not found, and others were used. Shown to the reader. */
  unseen?: string;
};

export function scopeOf(
  history: History,
  { session, since, question, pullRequest }: RetroTarget,
): Scope {
  const { sessions: all, ciRuns = [], now, harness } = history;
  const reviews = (harness.settings.reviews.read && history.reviews) || [];
  if (session) {
    const found = findSession(session, all);
    if (!found) throw noSuchSession(session);
    const sessions = withRelatives([found], all);
    return {
      sessions,
      ciRuns: ciRuns.filter((run) => sessions.some((it) => hasMade(it, run))),
      reviews: [],
      name: `session \`${shortId(found.id)}\``,
    };
  }
  if (since || !pullRequest) {
    const start = since ? timeOf(since, now).toISOString() : '';
    return {
      sessions: recentSessions(history, since),
      ciRuns: ciRuns.filter(({ at }) => at >= start),
      reviews: reviews.filter(({ comments }) => comments.some(({ at }) => at >= start)),
      isWindow: !since,
      isPeriod: true,
      name: since ? 'that time' : 'the window',
    };
  }

  const { branch, commits, text, isFork, isDefaultBranch } = pullRequest;
  const namedIn = (words: string): Session[] =>
    all.filter(({ id }) => id.length >= 20 && words.includes(id));
  const cited =
    history.app?.proposals.find((it) => it.branch === branch && !isFork)?.citations ?? [];
  const own = [
    ...namedIn(text),
    ...all.filter(({ id }) => cited.some((it) => it.session === id)),
    ...all.filter((it) => commits.some((sha) => hasMade(it, { ...pullRequest, sha }))),
  ];
  const ownRuns = ciRuns.filter(
    (run) =>
      commits.includes(run.sha) ||
      (run.branch === branch && !isFork && !run.isFork && !isDefaultBranch),
  );
  const ownReviews = reviews.filter((it) => it.commits.some((sha) => commits.includes(sha)));
  if (
    question &&
    own.length + ownReviews.length === 0 &&
    ownRuns.every(({ hasPassed }) => hasPassed)
  )
    return {
      ...scopeOf(history, {}),
      unseen: 'any session of this pull request, so this is about the recent ones',
    };
  // A prompt that takes over from an earlier session names its id, so include that session too.
  const prompts = own.flatMap(({ events }) =>
    events.flatMap((it) => (it.type === 'prompt' ? it.text : [])),
  );
  return {
    sessions: withRelatives([...own, ...namedIn(prompts.join(' '))], all),
    ciRuns: ownRuns,
    reviews: ownReviews,
    name: 'this pull request',
  };
}

export function isIn({ sessions, ciRuns, reviews, isWindow }: Scope, it: Occurrence): boolean {
  if (it.kind === 'ci') return ciRuns.some(({ url }) => url === it.ci.url);
  const ids = [...sessions.map(({ id }) => id), ...reviews.map(({ number }) => pullId(number))];
  return isWindow || ids.includes(it.session.id);
}
