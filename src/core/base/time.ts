export const HOUR_MS = 60 * 60 * 1000;
export const DAY_MS = 24 * HOUR_MS;

/** The date of the Monday on or before a time, in UTC. */
export function weekOf(time: string): string {
  const date = new Date(time);
  return new Date(Number(date) - ((date.getUTCDay() + 6) % 7) * DAY_MS).toISOString().slice(0, 10);
}
