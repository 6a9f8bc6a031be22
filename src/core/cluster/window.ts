import { compareText, groupBy } from '../lists.ts';

export const WINDOW = { sessions: 20, days: 30 };
const DAY_MS = 24 * 60 * 60 * 1000;

type Dated = { rootId: string; endedAt?: string };

/** The last 20 root sessions or the 30 days up to the newest, whichever holds more. */
export function inWindow<T extends Dated>(sessions: T[]): T[] {
  const newest = sessions.reduce((latest, it) => Math.max(latest, timeOf(it, 0)), 0);
  const families = [...groupBy(sessions, ({ rootId }) => rootId)]
    .map(([rootId, members]) => ({
      rootId,
      members,
      time: Math.max(...members.map((it) => timeOf(it, newest))),
    }))
    .sort((a, b) => b.time - a.time || compareText(a.rootId, b.rootId));
  const start = newest - WINDOW.days * DAY_MS;
  return families
    .filter(({ time }, index) => index < WINDOW.sessions || time >= start)
    .flatMap(({ members }) => members);
}

/** A transcript without times is taken to be recent, as the App does by dating it at its upload. */
function timeOf({ endedAt }: Dated, newest: number): number {
  return endedAt ? Date.parse(endedAt) : newest;
}
