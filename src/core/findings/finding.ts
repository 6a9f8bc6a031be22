import { unique } from '../base/lists.ts';
import type { Severity } from '../base/severity.ts';
import type { CiRun } from '../ci/run.ts';
import type { Session } from '../sessions/session.ts';

export const BY_MODEL = 'model';
/** One thing that went wrong once. Findings are stored, so a change must keep old ones readable. */
export type Finding = {
  /** The detector's name, or `BY_MODEL`. */
  foundBy: string;
  /** A fingerprint. Findings with the same one belong to one weakness. */
  cause: string;
  /** The cause in words. */
  description: string;
  severity: Severity;
  session: Pick<Session, 'id' | 'rootId' | 'format' | 'checkout' | 'subagent'>;
  line: number;
  at?: string;
  callId?: string;
  /** Text that stands at `line`. */
  quote: string;
  /** Whose words the quote holds. Only a tool's are shown in a public repository. */
  speaker: 'person' | 'agent' | 'tool';
  /** The command or path that failed. */
  subject?: string;
  /** What was tried later, and worked. */
  recovery?: { line: number; subject: string };
  /** Whatever else its detector needs to word a rule. For the model, the kind of mistake. */
  detail?: string;
  /** What the model said of the same call, where it and a detector both reported it. */
  remark?: string;
  ci?: CiEvidence;
  cost: { calls: number; ms: number; interventions: number };
};

/** How many independent sessions some findings come from. */
export function countSources(findings: Finding[]): number {
  return unique(findings.map(({ session }) => session.rootId)).length;
}

/** The same for the findings after a time. */
export function countSourcesSince(findings: Finding[], time: string): number {
  return countSources(findings.filter(({ at = '' }) => Date.parse(at) > Date.parse(time)));
}

export function originOf({
  id,
  rootId,
  format,
  checkout,
  subagent,
}: Finding['session']): Finding['session'] {
  return { id, rootId, format, checkout, subagent };
}

/** What joins a CI failure to the session before it and the fix after it. */
export type CiEvidence = Pick<CiRun, 'workflow' | 'url' | 'pullRequestUrl' | 'fix'> & {
  failure: CiRun['failures'][number];
  isFlaky: boolean;
  /** Absent if no session of this change was uploaded. */
  agent?: { ranCheck: boolean; claimedSuccess: boolean };
};

/** Text that stands at a line of a session. Code makes these, never the model. */
export type Citation = Pick<Finding, 'line' | 'quote' | 'speaker'> & { session: string };
