import { sharesCause } from '../causes/identity.ts';
import type { Change } from '../remedy/weakness.ts';

/** What people have asked for in comments. Stored with the repository. */
export type Wishes = {
  /** Release 0.1 stored no title. */
  muted: { id: string; causes: string[]; title?: string }[];
  /** Ids of weaknesses or tasks, or `COMPRESSION`. An id stays until its pull request opens. */
  wanted: string[];
};

export const NO_WISHES: Wishes = { muted: [], wanted: [] };
export const COMPRESSION = 'compress';

/** A change that was reworded on request. `key` identifies the comment that asked. */
export type Revision = { branch: string; key: string; change: Omit<Change, 'diff'> };

export function isWanted(id: string, wanted: string[]): boolean {
  return wanted.some((prefix) => id.startsWith(prefix));
}

export function isMuted(weakness: { causes: string[] }, { muted }: Wishes): boolean {
  return muted.some((it) => sharesCause(it, weakness));
}
