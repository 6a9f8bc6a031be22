import type { Session } from '../evidence/session.ts';
import type { Detector } from './detector.ts';
import { rewrittenCommand } from './detectors/rewritten-command.ts';
import type { Finding } from './finding.ts';

export const DETECTORS: Detector[] = [rewrittenCommand];

export function detect(session: Session): Finding[] {
  return DETECTORS.flatMap((detector) => detector.detect(session));
}
