import { errorKind, type ErrorKind } from '../../evidence/error-lines.ts';
import { checkTopic, isCheck, isFixer, isProjectCheck, nameOf } from '../commands.ts';
import { agreed, type Detector } from '../detector.ts';
import type { Step } from '../failures.ts';
import { isEdit } from '../retries.ts';

/** A fixer can mend the formatting and still exit with an error, for faults that it cannot mend. */
function hasFixed({ hasFailed, errors }: Step, kind: ErrorKind): boolean {
  const isStillWrong = errors.some((error) => /^(?:format|usage)$/.test(errorKind(error) ?? ''));
  return !hasFailed || (kind === 'format' && !isStillWrong);
}

/** A check fails on something that the repository's own formatter or fixer would have mended. */
export const skippedFixer: Detector = {
  name: 'skipped-fixer',

  read({ suspects, segments, kind, later }) {
    const checks = suspects.filter(isProjectCheck);
    // A git hook or a build can include the format check, but only the error can show that.
    const check =
      kind === 'format'
        ? suspects.find(isCheck)
        : checks.find((it) => !/test|build/.test(nameOf(it)));
    if (!check || segments.some(isFixer) || !['format', 'other', 'summary'].includes(kind))
      return undefined;

    const firstEdit = later.findIndex(isEdit);
    // When the check named the formatting, a fixer is the cure even if other faults were edited first.
    const candidates = kind === 'format' || firstEdit === -1 ? later : later.slice(0, firstEdit);
    const step = candidates.find((it) => it.segments.some(isFixer) && hasFixed(it, kind));
    const fixer = step?.segments.find(isFixer);
    if (!fixer && kind !== 'format') return undefined;
    const subject = checkTopic(check) === 'format' ? check.words.join(' ') : nameOf(check);
    return {
      cause: `fixer ${subject}`,
      subject,
      recovery: step && fixer && { step, subject: fixer.words.join(' ') },
    };
  },

  diagnose(findings) {
    const check = findings[0].subject ?? '';
    const title = `\`${check}\` keeps failing on what a formatter would fix`;
    const fixer = agreed(findings, ({ recovery }) => recovery?.subject);
    if (!fixer)
      return {
        title,
        tell: 'The sessions agree on no one command that fixes it.',
        mayHaveFix: true,
      };
    return {
      title,
      subject: check,
      advice: {
        headline: `run \`${fixer}\` before \`${check}\``,
        rule: `After editing, run \`${fixer}\` before \`${check}\`.`,
        culprits: check.startsWith('git ')
          ? []
          : [{ text: check, replacement: `${fixer} && ${check}`, mustInstruct: true }],
        keywords: [fixer, check],
      },
    };
  },
};
