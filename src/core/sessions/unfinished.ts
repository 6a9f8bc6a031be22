import { isProjectCheck } from '../shell/roles.ts';
import type { Session } from './session.ts';
import { stepsOf } from './steps.ts';

/** Whether a session ends without the agent's reply, or its last test, lint or build failed. */
export function endsUnfinished(session: Session): boolean {
  const last = session.events.findLast((it) => it.type !== 'call' || it.kind !== 'hook');
  const check = stepsOf(session).findLast(({ segments }) => segments.some(isProjectCheck));
  return (session.format !== 'text' && last?.type !== 'reply') || Boolean(check?.hasFailed);
}
