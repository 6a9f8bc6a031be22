import { compareText, groupBy } from '../lists.ts';

export const WINDOW = { sessions: 20, days: 30 };
const DAY_MS = 24 * 60 * 60 * 1000;

type Dated = { rootId: string; endedAt?: string };

/** The last 20 root sessions or the 30 days up to the newest, whichever holds more. */
export function inWindow<T extends Dated>(sessions: T[]): T[] {
  const families = [...groupBy(sessions, ({ rootId }) => rootId)]
    .map(([rootId, members]) => ({ rootId, members, time: Math.max(...members.map(timeOf)) }))
    .sort((a, b) => b.time - a.time || compareText(a.rootId, b.rootId));
  const start = (families[0]?.time ?? 0) - WINDOW.days * DAY_MS;
  return families
    .filter(({ time }, index) => index < WINDOW.sessions || time >= start)
    .flatMap(({ members }) => members);
}

function timeOf({ endedAt }: Dated): number {
  return endedAt ? Date.parse(endedAt) : 0;
}
