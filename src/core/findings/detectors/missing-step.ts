import { checkTopic, isFixer, isProbe, isWork, nameOf } from '../../shell/roles.ts';
import type { Segment } from '../../shell/segments.ts';
import { agreed, type Detector } from '../detector.ts';
import { recoveryOf } from '../retries.ts';

// Only these prepare a checkout. Anything else in between may be chance, or may destroy something.
const PREPARES =
  /(?:^|[\s:/_-])(?:install|ci|sync|build|compile|gen|generate|codegen|setup|bootstrap|prepare|submodule|download|activate|migrate|up)(?:$|[\s:_-])/;

/** A command fails until one other has run, such as an install, a build or a code generator. */
export const missingStep: Detector = {
  name: 'missing-step',

  read(failure) {
    const retry = ['missing', 'usage', 'network'].includes(failure.kind) && recoveryOf(failure);
    if (!retry || retry.step.hasFailed || retry.removed.length + retry.added.length > 0)
      return undefined;
    const { step, between, before, after } = retry;
    const ran = between.flatMap(({ segments, hasFailed }) => (hasFailed ? [] : segments));
    const [prerequisite, ...others] = [
      ...ran,
      ...step.segments.slice(0, step.segments.indexOf(after)),
    ]
      .filter(changesSomething)
      .filter((it) => !failure.segments.some((tried) => nameOf(tried) === nameOf(it)));
    if (!prerequisite || others.length > 0) return undefined;
    const command = prerequisite.words.join(' ');
    if (!PREPARES.test(command) || /^(?:brew|apt|sudo)| -g\b/.test(command)) return undefined;
    return {
      cause: `step ${nameOf(prerequisite)}`,
      subject: /^(?:node|python3?|ruby|bash|sh)$/.test(nameOf(before))
        ? before.words.join(' ')
        : nameOf(before),
      detail: command,
      recovery: { step, subject: `${command}, then ${nameOf(after)}` },
    };
  },

  diagnose(findings) {
    const prerequisite = agreed(findings, ({ detail }) => detail);
    const command = agreed(findings, ({ subject }) => subject);
    // Installing another package each time is ordinary work.
    if (!prerequisite || !command) return 'dropped';
    return {
      title: `\`${command}\` fails until \`${prerequisite}\` has run`,
      advice: {
        headline: `\`${command}\` needs \`${prerequisite}\` first`,
        rule: `\`${command}\` needs \`${prerequisite}\` to have run first.`,
        keywords: [prerequisite],
      },
    };
  },
};

function changesSomething(segment: Segment): boolean {
  const isOnlyACheck = (checkTopic(segment) ?? 'build') !== 'build' && segment.program !== 'make';
  if (segment.program === 'source' || segment.program === '.') return true;
  return isWork(segment) && !isProbe(segment) && !isFixer(segment) && !isOnlyACheck;
}
