import { difference, uniq } from 'es-toolkit';
import { InputError } from '../base/input-error.ts';
import { clip, listed, plural } from '../base/text.ts';
import { DAY_MS, HOUR_MS } from '../base/time.ts';
import { modelFault, type Passed, type Reader } from '../door.ts';
import type { Harness } from '../harness/harness.ts';
import type { Grounds } from '../judge/grounds.ts';
import { judge, type Judgement } from '../judge/judge.ts';
import type { Ledger } from '../ledger/entry.ts';
import type { Weakness } from '../ledger/weakness.ts';
import type { Model } from '../model.ts';
import type { Coverage, Decided } from '../proposals/overview.ts';
import { decisionsIn } from '../proposals/decisions.ts';
import type { Proposal } from '../proposals/proposal.ts';
import type { Saving } from '../effect/savings.ts';
import type { Task } from '../proposals/task.ts';
import { NO_WISHES, type Wishes } from '../proposals/wishes.ts';
import type { Citation } from '../record/occurrence.ts';
import { type Evidence, recordOf, type WorkRecord } from '../record/record.ts';
import { rowOf } from '../report/account.ts';
import { prose } from '../report/quoting.ts';
import { dateRange } from '../report/time.ts';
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
  app?: {
    proposals: Proposal[];
    wishes: Wishes;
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

type Asked = Pick<Grounds, 'isWanted' | 'remembered'>;
type Analysis = { weaknesses: Weakness[]; record: WorkRecord };

function groundsOf(history: History, sessions: Session[], asked?: Asked): Grounds {
  const { harness, to, isOneSession, app } = history;
  const reviews = isOneSession ? [] : history.reviews;
  const record = recordOf({ ...history, sessions, reviews }, harness.settings);
  const decisions = decisionsIn(app?.proposals ?? [], app?.wishes ?? NO_WISHES, harness);
  return { record, harness, decisions, to, isOneSession, ...asked };
}

/** The ledger's weaknesses, as some of the sessions show them. It asks the model nothing. */
export async function analysisOf(
  history: History,
  sessions: Session[],
  asked?: Asked,
): Promise<Analysis> {
  const grounds = groundsOf(history, sessions, asked);
  const { weaknesses, ledger } = await judge(grounds, history.ledger);
  // An id is made from the window's first occurrence, and must outlive it.
  if (!history.isOneSession && difference(recentSessions(history), sessions).length === 0)
    await history.keep?.(ledger);
  return { weaknesses, record: grounds.record };
}

/** What `accountOf` needs, for some weaknesses of a history. */
export function decidedIn({ harness, app }: History, weaknesses: Weakness[]): Decided {
  const { proposals = [], wishes = NO_WISHES, judged } = app ?? {};
  const carried = judged?.weaknesses
    .filter(({ id, sources }) => weaknesses.some((it) => it.id === id && it.sources < sources))
    .map((it) => ({ id: it.id, title: it.title, row: rowOf(it) }));
  return { standings: new Map(), ...judged, harness, weaknesses, carried, proposals, wishes };
}

export function withoutVerdicts({ entries }: Ledger): Ledger {
  return { entries: entries.map((it) => ({ ...it, ruling: undefined })) };
}

/** One session gets a survey of its own. It takes only the ids from the ledger. */
export function judgeOneSession(
  history: History,
  sessions: Session[],
  model: Passed<'model', Model>,
  remark?: string,
): Promise<Judgement> {
  const grounds = groundsOf({ ...history, isOneSession: true }, sessions);
  const asking = { model, now: history.now, isAsked: true, remark };
  return judge(grounds, withoutVerdicts(history.ledger), asking);
}

/** The history after the model has judged some of its sessions. The App's judge job has done that for the window. */
export async function surveyedHistory(history: History, sessions: Session[]): Promise<History> {
  const { model, modelName: name, now } = history;
  const isOneSession = countIndependent(sessions) === 1;
  if (!model || (history.app && !isOneSession)) return history;
  const { ledger, errors } = await (isOneSession
    ? judgeOneSession(history, sessions, model)
    : judge(groundsOf(history, sessions), history.ledger, { model, name, now, isAsked: true }));
  if (!isOneSession) await history.keep?.(ledger);
  const faults = errors.map(({ message }) => modelFault(message, history.to).slice(0, -1));
  const gaps = faults.map((it) => `all that the model makes of it (${it})`);
  return { ...history, ledger, isOneSession, unseen: uniq([...history.unseen, ...gaps]) };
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
  return new InputError(
    `There is no session \`${clip(typed, 80)}\` that I can show you. Is it this repository's, and was it uploaded or named?`,
  );
}

/** Some sessions with their subagents, their forks, and the sessions that they resume. */
export function withRelatives(some: Session[], all: Session[]): Session[] {
  const inFamily = familiesOf(all);
  const roots = new Set(some.map((it) => inFamily(it).rootId));
  return all.filter((it) => roots.has(inFamily(it).rootId));
}

export function countIndependent(sessions: Session[]): number {
  const inFamily = familiesOf(sessions);
  return uniq(sessions.map((it) => inFamily(it).rootId)).length;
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
