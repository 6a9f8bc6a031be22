import { commonest } from '../base/lists.ts';
import { clip } from '../base/text.ts';
import type { FailureFinding } from '../findings/finding.ts';
import type { RuleDraft } from '../harness/rules-file.ts';
import type { Step } from '../sessions/steps.ts';
import type { Segment } from '../shell/segments.ts';
import type { NoChange, Summary } from './weakness.ts';

/** What code makes of a group before it looks at the instructions: advice, or why it has none. */
export type Diagnosis = Wording | (Summary & { advice?: undefined; verdict: NoChange });

/** A lesson in words, and how to recognise the command that it warns of. */
export type Wording = Summary & {
  advice: Advice;
  /** Every such command holds `word`. */
  warnsOf?: { word: string; isMeant: (segment: Segment, step: Step) => boolean };
};

/** What would stop a weakness. `judge.ts` decides where it goes, and whether it may. */
export type Advice = {
  /** The rule in a few words, for the pull request's title. */
  headline: string;
  /** One sentence, for when no line of the harness is to blame. */
  rule: string;
  culprits?: Culprit[];
  /** A line that has all of these says the same already. */
  keywords: string[];
  /** The command that the rule turns to. The harness may forbid it, or ask for it in general. */
  cure?: string;
  /** The same as a hook rule, for when prose has failed or is not needed. */
  hook?: RuleDraft;
  /** It is true of any repository, so agents half know it, and it is worth less. */
  isGeneric?: boolean;
};

/** Text that causes a mistake if the harness asks for it, and how its line is mended, if that is known. */
export type Culprit = { text: string } & (
  | {
      replacement?: string;
      /** Only a line that also holds this is meant, as for a flag of one command. */
      beside?: string;
      /** A line that only mentions the text, such as what CI runs, stays true. */
      mustInstruct?: boolean;
    }
  | { exception: string }
);

/** Advice whose rule is its headline as a sentence. */
export function saying(headline: string): Pick<Advice, 'headline' | 'rule'> {
  return { headline, rule: `${headline.replace(/^./, (it) => it.toUpperCase())}.` };
}

/** The commonest error line of some failures, as a code span. */
export function errorIn(findings: FailureFinding[], limit = 180): string {
  const error = commonest(findings.map(({ quote }) => quote)) ?? '';
  const plain = error
    .replace(/^(?:(?:remote|error|fatal): )+|[.:]$|\$REPO\//gi, '')
    .replaceAll('`', "'");
  return `\`${clip(plain, limit)}\``;
}
