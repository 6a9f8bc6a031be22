import { sharesCause } from '../causes/identity.ts';
import type { Change } from '../remedy/weakness.ts';

/** What people have asked for in comments. Stored with the repository. */
export type Wishes = {
  /** Release 0.1 stored no title. What `isDismissed` comes from the repository's file, and is not stored. */
  muted: { causes: string[]; id: string; title?: string; isDismissed?: boolean }[];
  /** Ids of weaknesses or tasks, or `COMPRESSION`. An id stays until its pull request opens. */
  wanted: string[];
  /** People's own lines for some of the wanted weaknesses, oldest first. */
  lines?: { id: string; line: string }[];
};

export const NO_WISHES: Wishes = { muted: [], wanted: [] };
export const COMPRESSION = 'compress';

/** A change that was reworded on request. `key` identifies the comment that asked. */
export type Revision = { branch: string; key: string; change: Omit<Change, 'diff'> };

export function isWanted(id: string, wanted: string[]): boolean {
  return wanted.some((prefix) => id.startsWith(prefix));
}

export function lineFor(id: string, { lines }: Wishes): string | undefined {
  return lines?.findLast((it) => id.startsWith(it.id))?.line;
}

export function isMuted(weakness: { causes: string[] }, { muted }: Wishes): boolean {
  return muted.some((it) => sharesCause(it, weakness));
}
