import { commonest } from '../base/lists.ts';
import { clip, listed } from '../base/text.ts';
import type { FailureFinding } from '../findings/finding.ts';
import { ROOT } from '../sessions/scrub.ts';
import type { NoChange, Summary } from './weakness.ts';

/** What code makes of a group before it looks at the instructions: advice, or why it has none. */
export type Diagnosis = Advice | (Summary & NoChange);

/** What would stop a weakness. `judge.ts` decides where it goes, and whether it may. */
export type Advice = Summary & {
  verdict?: undefined;
  /** The rule in a few words, for the pull request's title. */
  headline: string;
  /** The line to add, where it is more than the headline as a sentence. */
  rule?: string;
  culprits?: Culprit[];
  /** A line that has all of these says the same already. */
  keywords: string[];
  /** The command that the rule turns to. The harness may forbid it, or ask for it in general. */
  cure?: string;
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

export function asSentence(headline: string): string {
  return `${headline.replace(/^./, (it) => it.toUpperCase())}.`;
}

/** Some words as code spans: "`a` and `b`". */
export function spans(words: string[], type?: Intl.ListFormatType): string {
  const quoted = words.map((it) => `\`${it}\``);
  return listed(quoted, type);
}

/** The commonest error line of some failures, as a code span. */
export function errorIn(findings: FailureFinding[], limit = 90): string {
  const error = commonest(findings.map(({ quote }) => quote)) ?? '';
  const plain = fromRoot(error).replace(/^(?:(?:remote|error|fatal): )+|[.:]$/gi, '');
  return spans([clip(plain.replaceAll('`', "'"), limit)]);
}

/** A rule names a file in the checkout from the root. */
export function fromRoot(text = ''): string {
  return text.replaceAll(`${ROOT}/`, '').replaceAll(ROOT, '.');
}
