import { unique } from '../../base/lists.ts';
import { errorKind, type ErrorKind } from '../../sessions/error-lines.ts';
import type { Step } from '../../sessions/steps.ts';
import { checkTopic, isCheck, isFixer, isProjectCheck, nameOf } from '../../shell/roles.ts';
import type { Segment } from '../../shell/segments.ts';
import { agreed, type Detector } from '../detector.ts';
import type { Finding } from '../finding.ts';
import { isEdit } from '../retries.ts';

/** A fixer can mend the formatting and still exit with an error, for faults that it cannot mend. */
function hasFixed({ hasFailed, errors }: Step, kind: ErrorKind): boolean {
  const isStillWrong = errors.some((error) => /^(?:format|usage)$/.test(errorKind(error) ?? ''));
  return !hasFailed || (kind === 'format' && !isStillWrong);
}

/** `prettier --write {file}`, if the fixer was given nothing but files that the session had edited. */
function perFile({ words }: Segment, editedPaths: string[]): string | undefined {
  const isEdited = (word: string): boolean =>
    editedPaths.includes(word.replace(/^(?:\.|\$REPO)\//, ''));
  const start = words.findIndex(isEdited);
  return start > 0 && words.slice(start).every(isEdited)
    ? [...words.slice(0, start), '{file}'].join(' ')
    : undefined;
}

function globsIn(findings: Finding[]): string[] {
  const commands = findings.flatMap(({ detail, recovery }) =>
    detail && recovery ? recovery.subject : [],
  );
  return unique(commands.join(' ').match(/(?<=\w)\.[a-z]+(?= |$)/g) ?? [])
    .sort()
    .map((extension) => `**/*${extension}`);
}

/** A check fails on something that the repository's own formatter or fixer would have mended. */
export const skippedFixer: Detector = {
  name: 'skipped-fixer',

  read({ suspects, segments, kind, later, editedPaths }) {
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
      detail: fixer && perFile(fixer, editedPaths),
      subject,
      recovery: step && fixer && { step, subject: fixer.words.join(' ') },
    };
  },

  diagnose(findings) {
    const check = findings[0].subject ?? '';
    const title = `\`${check}\` keeps failing on what a formatter would fix`;
    const afterEdit = agreed(findings, ({ detail }) => detail);
    const fixer =
      agreed(findings, ({ recovery }) => recovery?.subject) ??
      afterEdit?.replace('{file}', '<files>');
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
        culprits:
          check.startsWith('git ') || fixer.includes('<')
            ? []
            : [{ text: check, replacement: `${fixer} && ${check}`, mustInstruct: true }],
        keywords: [fixer, check],
        hook: afterEdit ? { afterEdit, paths: globsIn(findings) } : undefined,
      },
    };
  },
};
