import { analyse, type Analysis, type Evidence } from '../analyse.ts';
import { InputError } from '../base/input-error.ts';
import { unique } from '../base/lists.ts';
import { clip, plural } from '../base/text.ts';
import { DAY_MS, HOUR_MS } from '../base/time.ts';
import type { Citation, Finding } from '../findings/finding.ts';
import type { Model } from '../model.ts';
import type { Proposal } from '../proposals/proposal.ts';
import type { Saving } from '../proposals/saved.ts';
import type { Wishes } from '../proposals/wishes.ts';
import { prose } from '../report/quoting.ts';
import { dateRange } from '../report/time.ts';
import { familiesOf } from '../sessions/families.ts';
import type { Session } from '../sessions/session.ts';
import { inWindow } from '../sessions/window.ts';
import { investigate } from '../survey/investigate.ts';
import type { Survey } from '../survey/record.ts';
import type { Retrospective } from './retrospective-record.ts';

/** A repository's record, from a checkout or from the store. Every query is a function of it. */
export type History = Pick<Evidence, 'sessions' | 'ciRuns' | 'reviews' | 'harness' | 'memory'> & {
  now: Date;
  /** Of the harness. */
  commit?: string;
  findingsOf: (sessions: Session[]) => Finding[];
  /** What the model has made of the window, if it has been asked. */
  survey?: Survey;
  model?: Model;
  quotesPeople: boolean;
  /** What the reader should know is missing, each to follow "I could not see". */
  unseen: string[];
  /** Oldest first. */
  retrospectives: Retrospective[];
  /** Only the server has these. */
  app?: {
    proposals: Proposal[];
    wishes: Wishes;
    citations: Citation[];
    status?: string;
    savings?: Saving[];
  };
};

/** Which sessions a query needs beyond the window. */
export type Selection = { session?: string; since?: string; search?: string; branch?: string };

/** What a query returns: Markdown for people, and the same as data. */
export type Reply = { text: string; data: object };

const UNITS = { h: HOUR_MS, d: DAY_MS, w: 7 * DAY_MS };

/** From `7d`, `12 hours` or `2026-03-01`. */
export function timeOf(since: string, now: Date): Date {
  const [, count, unit] =
    /^(\d{1,4}) ?([hdw])(?:ours?|ays?|eeks?)?$/.exec(since.toLowerCase()) ?? [];
  const date = /^\d{4}-\d\d-\d\d$/.test(since) ? Date.parse(since) : NaN;
  const time = unit ? Number(now) - Number(count) * UNITS[unit as keyof typeof UNITS] : date;
  if (Number.isNaN(time))
    throw new InputError(
      `\`${clip(since, 40)}\` is no time. Give one such as \`12h\`, \`7d\`, \`2w\` or \`2026-03-01\`.`,
    );
  return new Date(time);
}

/** Those that ended after a time, or without one those in the window. */
export function recentSessions({ sessions, harness, now }: History, since?: string): Session[] {
  if (!since) return inWindow(sessions, harness.settings.window);
  const start = timeOf(since, now).toISOString();
  return sessions.filter(({ endedAt = '' }) => endedAt >= start);
}

/** What code and the stored survey make of some of its sessions. It asks the model nothing. */
export function analysisOf(
  history: History,
  sessions: Session[],
  more?: Pick<Evidence, 'decisions' | 'isWanted'>,
): Promise<Analysis> {
  const findings = history.findingsOf(sessions);
  return analyse({ ...history, origins: sessions, sessions, findings, ...more });
}

/** The history after the model has surveyed some of its sessions. One session gets a survey of its own. */
export async function surveyedHistory(history: History, sessions: Session[]): Promise<History> {
  const { model, findingsOf } = history;
  const isOne = countIndependent(sessions) === 1;
  if (!model || (history.survey && !isOne)) return history;
  const evidence = { ...history, origins: sessions, sessions, findings: findingsOf(sessions) };
  const isWanted = (): boolean => isOne;
  const { survey, findings, errors } = await investigate(
    {
      ...evidence,
      reviews: isOne ? [] : history.reviews,
      survey: undefined,
      isAsked: true,
      isWanted,
    },
    model,
  );
  const gaps = errors.map(
    ({ message }) => `all that the model makes of it (${message.slice(0, -1)})`,
  );
  return {
    ...history,
    survey,
    findingsOf: (some) => [
      ...findingsOf(some),
      ...findings.filter(({ session }) => some.some(({ id }) => id === session.id)),
    ],
    unseen: unique([...history.unseen, ...gaps]),
  };
}

/** By its id, or by a prefix of each of its parts, as citations give it. */
export function findSession<T extends { id: string }>(typed: string, sessions: T[]): T | undefined {
  const parts = typed.split('/');
  const fits = ({ id }: T): boolean => {
    const own = id.split('/');
    return (
      own.length === parts.length && parts.every((part, index) => own[index]?.startsWith(part))
    );
  };
  const matching = sessions.filter(fits);
  const ids = unique(matching.map(({ id }) => id));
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
  return unique(sessions.map((it) => inFamily(it).rootId)).length;
}

/** The closing line of an answer: what it drew on, and what it could not see. */
export function basisOf(
  history: History,
  sessions: Session[],
  unseen: string[] = [],
  ciRuns = 0,
): string {
  const times = sessions.flatMap(({ endedAt }) => endedAt ?? []).sort();
  const runs = ciRuns > 0 ? ` and ${plural(ciRuns, 'CI run')}` : '';
  const gaps = [...history.unseen, ...unseen].map(prose).join('; or ');
  return `I drew on ${plural(countIndependent(sessions), 'session')}${dateRange(times)}${runs}. I could not see ${gaps}.`;
}
