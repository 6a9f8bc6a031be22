export const HOUR_MS = 60 * 60 * 1000;
export const DAY_MS = 24 * HOUR_MS;

/** The date of the Monday on or before a time, in UTC. */
export function weekOf(time: string): string {
  const date = new Date(time);
  return new Date(Number(date) - ((date.getUTCDay() + 6) % 7) * DAY_MS).toISOString().slice(0, 10);
}

/** ` (2026-03-01 to 2026-03-04)`, to follow a count. The times must be in order. */
export function dateRange(times: string[]): string {
  const [first, last] = [times[0]?.slice(0, 10), times.at(-1)?.slice(0, 10)];
  return first ? ` (${first}${last === first ? '' : ` to ${last}`})` : '';
}
