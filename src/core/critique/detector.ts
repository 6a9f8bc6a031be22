import type { Session } from '../evidence/session.ts';
import type { NonEmpty } from '../lists.ts';
import type { Finding } from './finding.ts';

/** Text that causes a mistake if the harness holds it, and how its line is then mended. */
export type Culprit = { text: string } & ({ replacement: string } | { exception: string });

/** What would stop a weakness. `remedy/` decides where it goes, and whether it may. */
export type Advice = {
  /** The rule in a few words, for the pull request's title. */
  headline: string;
  /** One sentence, for when no line of the harness is to blame. */
  rule: string;
  culprits: Culprit[];
};

export type Diagnosis = {
  /** What goes wrong, as a maintainer would say it. */
  title: string;
  /** The command or path that all the findings share. */
  subject?: string;
  advice?: Advice;
};

/** A new detector is one file of this shape, and one entry in the list in `detect.ts`. */
export type Detector = {
  name: string;
  detect: (session: Session) => Finding[];
  /** Generalises this detector's findings of one weakness. */
  diagnose: (findings: NonEmpty<Finding>) => Diagnosis;
};
