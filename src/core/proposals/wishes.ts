import type { Mute } from '../ledger/weakness.ts';

export const NO_WISHES: Wishes = { muted: [], wanted: [] };
export const COMPRESSION = 'compress';

/** What people have asked for in comments. Stored with the repository. */
export type Wishes = {
  muted: Mute[];
  /** Ids of weaknesses or tasks, or `COMPRESSION`. An id stays until its pull request opens. */
  wanted: string[];
  /** People's own lines for some of the wanted weaknesses, oldest first. */
  lines?: { id: string; line: string }[];
};

export function isWanted(id: string, wanted: string[]): boolean {
  return wanted.some((prefix) => id.startsWith(prefix));
}

export function lineFor(id: string, { lines }: Wishes): string | undefined {
  return lines?.findLast((it) => id.startsWith(it.id))?.line;
}
