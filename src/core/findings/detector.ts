import { commonest, groupBy, type NonEmpty } from '../base/lists.ts';
import type { Harness } from '../harness/harness.ts';
import type { RuleDraft } from '../harness/rules-file.ts';
import type { Decision } from '../remedy/decisions.ts';
import type { Session } from '../sessions/session.ts';
import type { Step } from '../sessions/steps.ts';
import type { Failure } from './failures.ts';
import { countSources, type Finding } from './finding.ts';

/** What a detector makes of one failure. By default, failures with the same error share a cause. */
export type Reading = Partial<
  Pick<Finding, 'cause' | 'severity' | 'subject' | 'detail' | 'quote'>
> & {
  recovery?: { step: Step; subject: string };
};

/** Text that causes a mistake if the harness holds it, and how its line is mended, if that is known. */
export type Culprit = { text: string } & (
  | {
      replacement?: string;
      /** A line that only mentions the text, such as what CI runs, stays true. */
      mustInstruct?: boolean;
    }
  | { exception: string }
);

/** What would stop a weakness. `remedy/` decides where it goes, and whether it may. */
export type Advice = {
  /** The rule in a few words, for the pull request's title. */
  headline: string;
  /** One sentence, for when no line of the harness is to blame. */
  rule: string;
  culprits?: Culprit[];
  /** A line that has all of these says the same already. */
  keywords: string[];
  /** The program that the rule turns to. The harness may forbid it. */
  cure?: string;
  /** The same as a hook rule, for when prose has failed or is not needed. */
  hook?: RuleDraft;
};

export type Diagnosis = {
  /** What goes wrong, as a maintainer would say it. */
  title: string;
  /** The command or path that all the findings share. */
  subject?: string;
  /** How often the subject worked. */
  successes?: number;
} & ({ advice: Advice } | { advice?: undefined; tell: string; mayHaveFix?: boolean });

/** What a diagnosis may be checked against. */
export type Surroundings = {
  harness: Harness;
  sessions: Session[];
  steps: Step[];
  decisions: Decision[];
  /** Whether a person has asked for a weakness's change, however slight the evidence. */
  isAskedFor: (id: string) => boolean;
};

/** A new detector is one file of this shape, and one entry in the list in `detect.ts`. */
export type Detector = {
  name: string;
  /** Nothing if the failure is not this detector's kind. */
  read: (failure: Failure) => Reading | undefined;
  /**
   * Generalises the findings of one weakness, of which some may be other detectors'. `dropped` if
   * the weakness is noise or its cause is gone, and nothing to leave it to the next detector.
   */
  diagnose: (
    findings: NonEmpty<Finding>,
    surroundings: Surroundings,
  ) => Diagnosis | 'dropped' | undefined;
};

/** The value that most findings give, if two independent sessions agree on it. One could be chance. */
export function agreed(
  findings: Finding[],
  valueOf: (finding: Finding) => string | undefined,
): string | undefined {
  const needed = Math.min(2, countSources(findings));
  const supported = [...groupBy(findings, valueOf)].flatMap(([value, group]) =>
    value && countSources(group) >= needed ? group.map(() => value) : [],
  );
  return commonest(supported);
}
