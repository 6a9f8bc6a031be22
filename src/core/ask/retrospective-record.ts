import type { Weakness } from '../ledger/weakness.ts';
import type { Task } from '../proposals/task.ts';
import type { Citation } from '../record/occurrence.ts';

/** A finished retrospective. It is stored, so that later ones can say which weaknesses recurred. */
export type Retrospective = {
  at: string;
  question?: string;
  sessionIds: string[];
  /** The commit at which the harness was read. */
  commit?: string;
  weaknesses: Weakness['identity'][];
  citations: Citation[];
  task?: Task;
  text: string;
};
