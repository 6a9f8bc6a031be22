import { uniq } from 'es-toolkit';
import { hasMade } from '../ci/changes.ts';
import type { CiRun } from '../ci/run.ts';
import type { Grounds } from '../judge/grounds.ts';
import type { Weakness } from '../ledger/weakness.ts';
import type { RetroRequest } from '../proposals/comment-command.ts';
import type { Occurrence } from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import { pullId, type ReviewedPull } from '../record/reviews.ts';
import { accountOf, type Item } from '../report/account.ts';
import { shortId } from '../report/citations.ts';
import type { Session } from '../sessions/session.ts';
import {
  analysisOf,
  countIndependent,
  decidedIn,
  findSession,
  type History,
  noSuchSession,
  recentSessions,
  surveyedHistory,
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
type Scope = {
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

/** `record` and `items` are the scope's. `sessions` and `weaknesses` take in the whole window too. */
export type Review = {
  history: History;
  scope: Scope;
  record: WorkRecord;
  items: Item[];
  sessions: Session[];
  weaknesses: Weakness[];
};

/** A question is put to the evidence as it stands, and starts no survey. */
type Asked = RetroTarget & Pick<Grounds, 'remembered'> & { isAsked?: boolean };

/** What the ledger says of the window, or of a target. */
export async function reviewOf(stored: History, target: Asked = {}): Promise<Review> {
  const { isAsked = false, remembered } = target;
  const scope = scopeOf(stored, target);
  const sessions = uniq([...recentSessions(stored), ...scope.sessions]);
  const surveyed = countIndependent(scope.sessions) === 1 ? scope.sessions : sessions;
  const history = isAsked ? stored : await surveyedHistory(stored, surveyed);
  const hasOwnLedger = history.isOneSession && !scope.isWindow;
  const all = await analysisOf(hasOwnLedger ? stored : history, sessions, { remembered });
  const review = { history, scope, sessions, weaknesses: all.weaknesses };
  if (scope.isWindow)
    return { ...review, record: all.record, items: accountOf(decidedIn(history, all.weaknesses)) };

  // The ledger lists what recurs across sessions. One piece of work may also have mistakes of its own.
  const { ciRuns, reviews } = scope;
  const isWanted = (): boolean => isAsked && !scope.isPeriod;
  const own = await analysisOf({ ...history, ciRuns, reviews }, scope.sessions, { isWanted });
  const listed = all.weaknesses.filter(({ sources, state }) => sources > 1 && state !== 'routine');
  const known = new Set(listed.flatMap(({ occurrences }) => occurrences.map(({ key }) => key)));
  const fresh = own.weaknesses.filter((it) => !it.occurrences.some(({ key }) => known.has(key)));
  const account = accountOf(decidedIn(history, [...fresh, ...listed]));
  const items = account.filter((it) => it.weakness?.occurrences.some((one) => isIn(scope, one)));
  return { ...review, record: own.record, items };
}

function scopeOf(history: History, target: RetroTarget): Scope {
  const { session, since, question, pullRequest } = target;
  const { sessions: all, ciRuns = [], now, harness } = history;
  const reviews = (harness.settings.reviews.read && history.reviews) || [];
  if (session) {
    const found = findSession(session, all);
    if (!found) throw noSuchSession(session);
    const sessions = withRelatives([found], all);
    const ownRuns = ciRuns.filter((run) => sessions.some((it) => hasMade(it, run)));
    return { sessions, ciRuns: ownRuns, reviews: [], name: `session \`${shortId(found.id)}\`` };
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
  const proposal = history.app?.proposals.find((it) => it.branch === branch && !isFork);
  const own = [
    ...namedIn(text),
    ...all.filter(({ id }) => proposal?.citations.some((it) => it.session === id)),
    ...all.filter((it) => commits.some((sha) => hasMade(it, { ...pullRequest, sha }))),
  ];
  const isOnBranch = (run: CiRun): boolean =>
    run.branch === branch && !isFork && !run.isFork && !isDefaultBranch;
  const ownRuns = ciRuns.filter((run) => commits.includes(run.sha) || isOnBranch(run));
  const ownReviews = reviews.filter((it) => it.commits.some((sha) => commits.includes(sha)));
  const isEmpty = own.length + ownReviews.length === 0 && ownRuns.every((it) => it.hasPassed);
  const unseen = 'any session of this pull request, so this is about the recent ones';
  if (question && isEmpty) return { ...scopeOf(history, {}), unseen };
  // A prompt that takes over from an earlier session names its id, so include that session too.
  const prompts = own.flatMap(({ events }) => events.filter((it) => it.type === 'prompt'));
  const sessions = withRelatives([...own, ...namedIn(prompts.map((it) => it.text).join(' '))], all);
  return { sessions, ciRuns: ownRuns, reviews: ownReviews, name: 'this pull request' };
}

export function isIn({ sessions, ciRuns, reviews, isWindow }: Scope, it: Occurrence): boolean {
  if (it.kind === 'ci') return ciRuns.some(({ url }) => url === it.ci.url);
  const ids = [...sessions.map(({ id }) => id), ...reviews.map(({ number }) => pullId(number))];
  return isWindow || ids.includes(it.session.id);
}
