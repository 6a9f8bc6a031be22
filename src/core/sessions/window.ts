import { compareText, groupBy } from '../base/lists.ts';
import { DAY_MS } from '../base/time.ts';

export type Window = { sessions: number; days: number };

type Dated = { rootId: string; endedAt?: string };

/** The newest `sessions` root sessions or the last `days` days, whichever holds more. */
export function inWindow<T extends Dated>(sessions: T[], window: Window): T[] {
  const newest = sessions.reduce((latest, it) => Math.max(latest, timeOf(it, 0)), 0);
  const endOf = (family: T[]): number => Math.max(...family.map((it) => timeOf(it, newest)));
  return [...groupBy(sessions, ({ rootId }) => rootId)]
    .map(([rootId, members]) => ({ rootId, members, time: endOf(members) }))
    .sort((a, b) => b.time - a.time || compareText(a.rootId, b.rootId))
    .filter(({ time }, index) => index < window.sessions || time >= newest - window.days * DAY_MS)
    .flatMap(({ members }) => members);
}

/** A transcript without times counts as recent, as in the App, which dates it at its upload. */
function timeOf({ endedAt }: Dated, newest: number): number {
  return endedAt ? Date.parse(endedAt) : newest;
}
