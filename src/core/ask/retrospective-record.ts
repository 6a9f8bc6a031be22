import type { Citation } from '../findings/finding.ts';
import type { Task } from '../proposals/task.ts';
import type { Weakness } from '../remedy/weakness.ts';

/** A finished retrospective. It is stored, so that later ones can say which weaknesses recurred. */
export type Retrospective = {
  at: string;
  question?: string;
  sessionIds: string[];
  /** The commit at which the harness was read. */
  commit?: string;
  weaknesses: Pick<Weakness, 'id' | 'title' | 'causes'>[];
  citations: Citation[];
  task?: Task;
  text: string;
};
