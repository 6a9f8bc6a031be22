import { uniq, uniqBy } from 'es-toolkit';
import { InputError } from '../base/input-error.ts';
import { clip, listed, plural } from '../base/text.ts';
import { dateRange, DAY_MS, HOUR_MS } from '../base/time.ts';
import { type CiRun, hasMade } from '../ci/run.ts';
import type { Passed, Reader } from '../door.ts';
import type { Saving } from '../effect/savings.ts';
import type { Harness } from '../harness/harness.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Weakness } from '../ledger/weakness.ts';
import type { Model } from '../model.ts';
import type { RetroRequest } from '../proposals/comment-command.ts';
import type { Coverage, Decided } from '../proposals/facts.ts';
import type { Task } from '../proposals/task.ts';
import type { Citation, Occurrence } from '../record/occurrence.ts';
import type { Evidence } from '../record/record.ts';
import { pullId } from '../record/reviews.ts';
import { shortId } from '../report/citations.ts';
import { prose } from '../report/quoting.ts';
import { familiesOf } from '../sessions/families.ts';
import type { Session } from '../sessions/session.ts';
import { inWindow } from '../sessions/window.ts';

/** A repository's record, from a checkout or from the store. Every query is a function of it. */
export type History = Evidence & {
  harness: Harness;
  now: Date;
  /** Of the harness. */
  commit?: string;
  ledger: Ledger;
  /** Its ledger is about one session alone. */
  isOneSession?: boolean;
  model?: Passed<'model', Model>;
  modelName?: string;
  /** Stores a ledger that has grown. */
  keep?: (ledger: Ledger) => Promise<void>;
  to: Reader;
  /** What the reader should know is missing, each to follow "I could not see". */
  unseen: string[];
  /** Oldest first. */
  retrospectives: Retrospective[];
  /** Only the server has these. */
  app?: Pick<Decided, 'proposals' | 'wishes'> & {
    /** What the judge job last found. It also counts sessions whose transcripts have expired. */
    judged?: Pick<Decided, 'weaknesses' | 'standings' | 'trials'>;
    citations: Citation[];
    status?: string;
    coverage?: Coverage;
    savings?: Saving[];
  };
};

/** A finished retrospective. It is stored, so that later ones can say which weaknesses recurred. */
export type Retrospective = {
  at: string;
  question?: string;
  sessionIds: string[];
  /** The commit at which the harness was read. */
  commit?: string;
  weaknesses: Weakness['identity'][];
  citations: Citation[];
  task?: Task;
  text: string;
};

/** The pull request on which a retrospective is asked for. */
export type PullRequestWork = Pick<CiRun, 'branch' | 'isFork' | 'isDefaultBranch' | 'at'> & {
  commits: string[];
  text: string;
};
export type RetroTarget = RetroRequest & { pullRequest?: PullRequestWork };

/** What a retrospective is about. */
export type Scope = Required<Pick<Evidence, 'sessions' | 'ciRuns' | 'reviews'>> & {
  /** It is the whole window, or all since some time, and not one piece of work. */
  isWindow?: boolean;
  isPeriod?: boolean;
  name: string;
  /** Set when the requested sessions were not found, and others were used. Shown to the reader. */
  unseen?: string;
};

/** Which sessions a query needs beyond the window. */
export type Selection = { session?: string; since?: string; search?: string; branch?: string };

/** What a query returns: Markdown for people, and the same as data. */
export type Reply = { text: string; data: object };

const TIME_SPAN = /^(\d{1,4}) ?([hdw])(?:ours?|ays?|eeks?)?$/;
const UNITS = { h: HOUR_MS, d: DAY_MS, w: 7 * DAY_MS };

/** From `7d`, `12 hours` or `2026-03-01`. */
export function timeOf(since: string, now: Date): Date {
  const [, count, unit] = TIME_SPAN.exec(since.toLowerCase()) ?? [];
  const date = /^\d{4}-\d\d-\d\d$/.test(since) ? Date.parse(since) : NaN;
  const time = unit ? Number(now) - Number(count) * UNITS[unit as keyof typeof UNITS] : date;
  if (!Number.isNaN(time)) return new Date(time);
  const examples = '`12h`, `7d`, `2w` or `2026-03-01`';
  throw new InputError(`\`${clip(since, 40)}\` is no time. Give one such as ${examples}.`);
}

/** Those that ended after a time, or without one those in the window. */
export function recentSessions({ sessions, harness, now }: History, since?: string): Session[] {
  if (!since) return inWindow(sessions, harness.settings.window);
  const start = timeOf(since, now).toISOString();
  return sessions.filter(({ endedAt = '' }) => endedAt >= start);
}

/** The evidence that a retrospective is about. */
export function scopeOf(history: History, target: RetroTarget): Scope {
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

/** By its id, or by a prefix of each of its parts, as citations give it. */
export function findSession<T extends { id: string }>(typed: string, sessions: T[]): T | undefined {
  const parts = typed.split('/');
  const fits = (own: string[]): boolean =>
    own.length === parts.length && parts.every((part, index) => own[index]?.startsWith(part));
  const matching = sessions.filter(({ id }) => fits(id.split('/')));
  const ids = uniq(matching.map(({ id }) => id));
  if (ids.length > 1 && !ids.includes(typed))
    throw new InputError(`\`${typed}\` fits several sessions. Give more of its id.`);
  return matching.find(({ id }) => id === typed) ?? matching[0];
}

export function noSuchSession(typed: string): InputError {
  const hint = "Is it this repository's, and was it uploaded or named?";
  return new InputError(`There is no session \`${clip(typed, 80)}\` that I can show you. ${hint}`);
}

/** Some sessions with their subagents, their forks, and the sessions that they resume. */
export function withRelatives(some: Session[], all: Session[]): Session[] {
  const inFamily = familiesOf(all);
  const roots = new Set(some.map((it) => inFamily(it).rootId));
  return all.filter((it) => roots.has(inFamily(it).rootId));
}

export function countIndependent(sessions: Session[]): number {
  return uniqBy(sessions.map(familiesOf(sessions)), ({ rootId }) => rootId).length;
}

/** The closing line of an answer: what it drew on, and what it could not see. */
export function basisOf(
  history: History,
  sessions: Session[],
  unseen: (string | false | undefined)[] = [],
  { ciRuns = [], reviews = [] }: Omit<Evidence, 'sessions'> = {},
): string {
  const times = sessions.flatMap(({ endedAt }) => endedAt ?? []).sort();
  const sources = [
    plural(countIndependent(sessions), 'session') + dateRange(times),
    ciRuns.length > 0 ? plural(ciRuns.length, 'CI run') : [],
    reviews.length > 0 ? plural(reviews.length, 'reviewed pull request') : [],
  ];
  const gaps = [...history.unseen, ...unseen].flatMap((it) => (it ? prose(it) : []));
  return `I drew on ${listed(sources.flat())}. I could not see ${gaps.join('; or ')}.`;
}
