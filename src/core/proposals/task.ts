import type { Citation } from '../findings/finding.ts';
import type { Session } from '../sessions/session.ts';

/** A kind of work that recurs, from which a specialised agent can be defined. */
export type Task = {
  id: string;
  name: string;
  description: string;
  steps: string[];
  citations: Citation[];
  format: Session['format'];
};

export function taskCause({ id }: Pick<Task, 'id'>): string {
  return `task ${id}`;
}
