import type { Cluster } from './cluster/cluster.ts';
import type { Edit } from './harness/edit.ts';

/** How many independent sessions make a weakness worth acting on. */
export const THRESHOLD = 3;

/** An edit that has passed every limit, with what a reviewer needs to judge it. */
export type Change = {
  edit: Edit;
  headline: string;
  /** Why this is the place to change, in a sentence. */
  why?: string;
  diff: string;
  addedTokens: number;
  warnings: string[];
};

export type Verdict =
  | { verdict: 'change'; change: Change }
  | { verdict: 'tell' | 'wait'; change?: undefined; reason: string };

export type Weakness = Cluster & Verdict & { title: string; subject?: string };
