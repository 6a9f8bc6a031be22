import { checkTopic, isFixer, isProjectCheck, isWork, nameOf } from '../../shell/roles.ts';
import { agreed, type Detector } from '../detector.ts';
import { recoveryOf } from '../retries.ts';

/** A check fails, and the very same command then passes although nothing was changed. */
export const flakyCheck: Detector = {
  name: 'flaky-check',

  read(failure) {
    const retry = recoveryOf(failure);
    if (
      !retry ||
      !isProjectCheck(retry.before) ||
      ['network', 'usage', 'format'].includes(failure.kind)
    )
      return undefined;
    const { step, between } = retry;
    const isSame = step.call.command === failure.call.command && step.call.cwd === failure.call.cwd;
    const isUndisturbed = between.every(
      ({ call, segments }) =>
        call.kind !== 'other' &&
        segments.every(
          (it) => !isWork(it) || (/test|lint/.test(checkTopic(it) ?? '') && !isFixer(it)),
        ),
    );
    if (!isSame || step.hasFailed || !isUndisturbed) return undefined;
    return {
      detail: nameOf(retry.before),
      recovery: { step, subject: retry.after.words.join(' ') },
    };
  },

  diagnose(findings) {
    const name = agreed(findings, ({ foundBy, detail }) =>
      foundBy === flakyCheck.name ? detail : undefined,
    );
    if (!name) return undefined;
    return {
      title: `\`${name}\` is flaky: it fails, then passes with nothing changed`,
      tell: 'An instruction would only teach agents to ignore a red check. The check needs repair.',
    };
  },
};
