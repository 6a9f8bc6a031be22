import type { Citation } from '../findings/finding.ts';
import type { Task } from '../proposals/task.ts';
import type { Weakness } from '../remedy/weakness.ts';

/** It is stored, so that a later one can say what recurred. */
export type Retrospective = {
  at: string;
  question?: string;
  sessionIds: string[];
  /** Of the harness that it read. */
  commit?: string;
  weaknesses: Pick<Weakness, 'id' | 'title' | 'causes'>[];
  citations: Citation[];
  task?: Task;
  text: string;
};
