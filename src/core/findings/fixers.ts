import { type ErrorKind, errorKind } from '../sessions/error-lines.ts';
import type { Step } from '../sessions/steps.ts';
import { isCheck, isFixer, isProjectCheck, nameOf } from '../shell/roles.ts';
import type { Segment } from '../shell/segments.ts';
import type { Failure } from './failures.ts';
import type { Difference } from './finding.ts';
import { pathFrom } from './paths.ts';
import { isEdit } from './retries.ts';

const INTERPRETER = /^(?:node|tsx|python[\d.]*|ruby|php|perl|\w{0,2}sh)$/;

/** A check that failed on style, and the formatter or fixer that the agent then ran, if it ran one. */
export function styleFaultIn(
  failure: Failure,
): { check: Segment; fixed?: [Step, Difference] } | undefined {
  const { suspects, segments, kind, later, editedPaths } = failure;
  // A git hook or a build can include the format check, but only the error can show that.
  const check =
    kind === 'format'
      ? suspects.find(isCheck)
      : suspects.find((it) => isProjectCheck(it) && !/test|build/.test(nameOf(it)));
  if (!check || segments.some(isFixer) || (kind !== 'format' && !failure.isReport))
    return undefined;

  const firstEdit = later.findIndex(isEdit);
  // When the check named the formatting, a fixer is the cure even if other faults were edited first.
  const candidates = kind === 'format' || firstEdit === -1 ? later : later.slice(0, firstEdit);
  const step = candidates.find((it) => it.segments.some(isFixer) && hasFixed(it, kind));
  const fixer = step?.segments.find(isFixer);
  if (!step || !fixer) return kind === 'format' ? { check } : undefined;

  // In `node format.js --write a.js`, the first file is the formatter itself.
  const files = fixer.args
    .slice(INTERPRETER.test(fixer.program) ? 1 : 0)
    .filter((arg) => /\/|\w\.[a-z]+$/.test(arg) && !/^[-@]|\.\.\.$/.test(arg));
  const start = fixer.words.length - fixer.args.length + fixer.args.indexOf(files[0] ?? '');
  const value = (files[0] ? [...fixer.words.slice(0, start), '<files>'] : fixer.words).join(' ');
  const hadEditedFiles =
    files.length > 0 && files.every((it) => editedPaths.includes(pathFrom('.', it)));
  return { check, fixed: [step, { kind: 'fixer', value, hadEditedFiles }] };
}

/** A fixer can mend the formatting and still exit with an error, for faults that it cannot mend. */
function hasFixed({ hasFailed, errors }: Step, kind: ErrorKind): boolean {
  const isStillWrong = errors.some((error) => /^(?:format|usage)$/.test(errorKind(error) ?? ''));
  return !hasFailed || (kind === 'format' && !isStillWrong);
}
