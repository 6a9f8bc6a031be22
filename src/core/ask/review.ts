import { difference, uniq } from 'es-toolkit';
import { modelFault, type Passed } from '../door.ts';
import type { Grounds } from '../judge/grounds.ts';
import { judge, type Judgement } from '../judge/judge.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Weakness } from '../ledger/weakness.ts';
import type { Model } from '../model.ts';
import { decisionsIn } from '../proposals/decisions.ts';
import type { Decided } from '../proposals/facts.ts';
import { NO_WISHES } from '../proposals/proposal.ts';
import { recordOf, type WorkRecord } from '../record/record.ts';
import { accountOf, type Item, rowOf } from '../report/account.ts';
import type { Session } from '../sessions/session.ts';
import type { History, RetroTarget, Scope } from './history.ts';
import { countIndependent, isIn, recentSessions, scopeOf } from './history.ts';

/** `record` and `items` are the scope's. `sessions` and `weaknesses` take in the whole window too. */
export type Review = Analysis & {
  history: History;
  scope: Scope;
  items: Item[];
  sessions: Session[];
};
export type Analysis = { weaknesses: Weakness[]; record: WorkRecord };

/** A question is put to the evidence as it stands, and starts no survey. */
type Asked = RetroTarget & Pick<Grounds, 'remembered'> & { isAsked?: boolean };

/** What the ledger says of the window, or of a target. */
export async function reviewed(stored: History, target: Asked = {}): Promise<Review> {
  const { isAsked = false, remembered } = target;
  const scope = scopeOf(stored, target);
  const sessions = uniq([...recentSessions(stored), ...scope.sessions]);
  const surveyed = countIndependent(scope.sessions) === 1 ? scope.sessions : sessions;
  const history = isAsked ? stored : await surveyedHistory(stored, surveyed);
  const hasOwnLedger = history.isOneSession && !scope.isWindow;
  const all = await analysisOf(hasOwnLedger ? stored : history, sessions, { remembered });
  const review = { ...all, history, scope, sessions };
  if (scope.isWindow) return { ...review, items: accountOf(decidedIn(history, all.weaknesses)) };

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

function groundsOf(history: History, sessions: Session[]): Grounds {
  const { harness, to, isOneSession, app } = history;
  const reviews = isOneSession ? [] : history.reviews;
  const record = recordOf({ ...history, sessions, reviews }, harness.settings);
  const decisions = decisionsIn(app?.proposals ?? [], app?.wishes ?? NO_WISHES, harness);
  return { record, harness, decisions, to, isOneSession };
}

/** The ledger's weaknesses, as some of the sessions show them. It asks the model nothing. */
export async function analysisOf(
  history: History,
  sessions: Session[],
  asked?: Pick<Grounds, 'isWanted' | 'remembered'>,
): Promise<Analysis> {
  const grounds = { ...groundsOf(history, sessions), ...asked };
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
async function surveyedHistory(history: History, sessions: Session[]): Promise<History> {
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
