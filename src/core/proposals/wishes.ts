import { sharesCause } from '../causes/groups.ts';
import type { Change } from '../remedy/weakness.ts';

/** What people have asked for in comments. It is stored. */
export type Wishes = {
  muted: { id: string; causes: string[] }[];
  /** Ids of weaknesses or tasks, or `COMPRESSION`. Each stays until its pull request is opened. */
  wanted: string[];
};

export const NO_WISHES: Wishes = { muted: [], wanted: [] };
export const COMPRESSION = 'compress';

/** A change as a person asked for it to be reworded. `key` names their comment. */
export type Revision = { branch: string; key: string; change: Omit<Change, 'diff'> };

export function isWanted(id: string, wanted: string[]): boolean {
  return wanted.some((prefix) => id.startsWith(prefix));
}

export function isMuted(weakness: { causes: string[] }, { muted }: Wishes): boolean {
  return muted.some((it) => sharesCause(it, weakness));
}
