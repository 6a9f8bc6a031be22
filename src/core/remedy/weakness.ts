import type { Group } from '../causes/groups.ts';
import type { Diagnosis } from '../findings/detector.ts';
import type { Edit } from '../harness/files.ts';
import type { TestedRule } from '../harness/rules-file.ts';

/** An edit that has passed every limit, with what a reviewer needs to judge it. */
export type Change = {
  edit: Edit;
  headline: string;
  /** Why this is the place to change, in a sentence. */
  why?: string;
  diff: string;
  addedTokens: number;
  warnings: string[];
  proof?: Proof;
  /** The model worded it. Otherwise code would come to the same change again. */
  isByModel?: boolean;
};

/** A hook rule's backtest, and what comes with the rule. */
export type Proof = {
  sessions: number;
  hits: number;
  passed: number;
  replaces?: TestedRule;
  bringsGuard: boolean;
};

export type Verdict = {
  /** The `path:line` of a rule that covers it, and that agents ignore. */
  ignoredAt?: string;
} & (
  | { verdict: 'change'; change: Change }
  | {
      verdict: 'tell' | 'wait';
      change?: undefined;
      reason: string;
      /** Code found no fix, but the model might. */
      mayHaveFix?: boolean;
      /** The harness says it already. */
      isCovered?: boolean;
      /** A line was found, and the rules section has no room for it. */
      needsRoomIn?: string;
    }
);

export type Weakness = Group & Verdict & Pick<Diagnosis, 'title' | 'subject' | 'successes'>;
