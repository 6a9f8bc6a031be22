import { unique } from '../base/lists.ts';
import type { Severity } from '../base/severity.ts';
import type { CiRun } from '../ci/run.ts';
import type { ReviewPlace } from '../sessions/messages.ts';
import type { Session } from '../sessions/session.ts';

export const BY_MODEL = 'model';

/** One thing that went wrong once. Findings are stored, so a change must keep old ones readable. */
export type Finding = FailureFinding | MessageFinding | CriticFinding | CiFinding | RuleFinding;

/** What every finding has, wherever it comes from. */
type Occurrence = {
  /** A fingerprint. Findings with the same one belong to one group. */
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
  cost: { calls: number; ms: number; interventions: number };
};

/** A call that went wrong. */
export type FailureFinding = Occurrence & {
  foundBy: 'failure';
  symptom: Symptom;
  /** The command, path or tool that failed, as the agent wrote it. */
  subject: string;
  /** Where the command ran, relative to the repository. */
  folder?: string;
  /** The word of the call that the error objects to. */
  refusedWord?: string;
  /** The later call that got past the error. */
  recovery?: { line: number; subject: string };
  /** What the agent did differently in that call. */
  differences: Difference[];
  /** Why this looks like part of any agent's work. It lowers the rank, and hides nothing. */
  routine?: 'search' | 'probe' | 'work in hand' | 'file tool' | 'steering';
  /** The causes that release 0.1 may have given it. They only link it to earlier decisions. */
  formerCauses: string[];
  /** What the model said of the same call, where it reported it too. */
  remark?: string;
};

export type Symptom =
  | 'hook refusal'
  | 'hook crash'
  | 'denial'
  | 'folder drift'
  | 'missing path'
  | 'missing program'
  | 'style'
  | 'red check'
  | 'error';

/** One way in which the call that worked differs from the call that failed. */
export type Difference =
  /** The program, its launcher or its subcommand: `npm` became `pnpm`. */
  | { kind: 'command'; from: string; value: string }
  /** A flag, variable, operand or tool argument came or went. */
  | { kind: 'with' | 'without'; value: string }
  /** It ran in this folder, read this path, or came after this command. */
  | { kind: 'folder' | 'path' | 'step'; value: string }
  /** A formatter ran. `<files>` stands for its files, which may all have been edited ones. */
  | { kind: 'fixer'; value: string; hadEditedFiles?: boolean }
  /** `rerun`: nothing differed at all. */
  | { kind: 'quoting' | 'separator' | 'one operand' | 'sandbox' | 'rerun'; value?: undefined };

/** A person's message that the model has put under a topic. */
type MessageFinding = Occurrence & {
  foundBy: 'message';
  /** It was found by reading every message of its session, and not only cited as an example. */
  isLabelled: boolean;
  review?: ReviewPlace;
};

/** A mistake that the model saw in a session. */
type CriticFinding = Occurrence & { foundBy: typeof BY_MODEL; kind: string };

type CiFinding = Occurrence & { foundBy: 'ci'; ci: CiEvidence };

/** A call that worked, and that a written rule or a hook rule is about. */
export type RuleFinding = Occurrence & { foundBy: 'rule' };

export function failuresAmong(findings: Finding[]): FailureFinding[] {
  return findings.filter((it) => it.foundBy === 'failure');
}

/** Whether code alone would have missed a finding. */
export function isModels({ foundBy }: Finding): boolean {
  return foundBy === BY_MODEL || foundBy === 'message';
}

export function ciEvidenceIn(findings: Finding[]): CiEvidence[] {
  return findings.flatMap((it) => (it.foundBy === 'ci' ? it.ci : []));
}

export function reviewOf(finding: Finding): ReviewPlace | undefined {
  return finding.foundBy === 'message' ? finding.review : undefined;
}

/** What the sources of some findings are called. */
export function sourceNoun(findings: Finding[]): 'change' | 'session' | 'pull request' | 'source' {
  if (findings.some(reviewOf)) return findings.every(reviewOf) ? 'pull request' : 'source';
  return findings[0]?.foundBy === 'ci' ? 'change' : 'session';
}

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
