import { posix } from 'node:path';
import { hasPath } from '../../harness/harness.ts';
import { ROOT } from '../../sessions/scrub.ts';
import type { Step } from '../../sessions/steps.ts';
import { isWork, nameOf } from '../../shell/roles.ts';
import type { Segment } from '../../shell/segments.ts';
import { agreed, type Detector } from '../detector.ts';
import type { Failure } from '../failures.ts';
import { recoveryOf } from '../retries.ts';

const DRIFT = 'folder drift';

/** A command runs in the wrong folder: it needs another, or an earlier `cd` moved the shell. */
export const wrongFolder: Detector = {
  name: 'wrong-folder',

  read(failure) {
    // A red test that passes in another package says nothing about folders.
    if (failure.call.kind !== 'shell' || !['missing', 'usage'].includes(failure.kind))
      return undefined;
    if (hasDrifted(failure)) return { cause: DRIFT, subject: failure.call.command };

    const retry = recoveryOf(failure);
    if (!retry || retry.removed.length + retry.added.length > 0) return undefined;
    const [was, now] = [folderOf(failure, retry.before), folderOf(retry.step, retry.after)];
    if (was === now || /^[~/$]|^\.\./.test(now)) return undefined;
    const name = nameOf(retry.before);
    return {
      cause: was === '.' && isWork(retry.before) ? `folder ${now} ${retry.before.program}` : DRIFT,
      subject: retry.before.words.join(' '),
      detail: now,
      recovery: {
        step: retry.step,
        subject: `${name} (in ${now === '.' ? 'the root' : `${now}/`})`,
      },
    };
  },

  diagnose(findings, { harness, steps }) {
    if (findings[0].cause === DRIFT) {
      return {
        title: 'Agents lose track of which folder their shell is in',
        advice: {
          headline: 'change folder by absolute path',
          rule: 'The shell may still be where an earlier `cd` left it: `cd` by absolute path before a command that depends on the folder.',
          keywords: ['cd', 'absolute'],
        },
      };
    }
    const folder = agreed(findings, ({ detail }) => detail);
    const program = findings[0].cause.split(' ').at(-1) ?? '';
    if (!hasPath(`${folder}/`, harness)) return 'dropped';
    const worksInRoot = (step: Step): boolean =>
      !step.hasFailed &&
      step.segments.some((it) => it.program === program && folderOf(step, it) === '.');
    if (steps.filter(worksInRoot).length > 2 * findings.length) return 'dropped';
    return {
      title: `\`${program}\` fails in the root, and works in \`${folder}/\``,
      advice: {
        headline: `run \`${program}\` from \`${folder}/\``,
        rule: `Run \`${program}\` from \`${folder}/\`, not from the root.`,
        keywords: [program, folder ?? ''],
      },
    };
  },
};

/** From inside `src`, it asked for `src` or `src/…`, as if it were in the root. */
function hasDrifted({ call, kind, error, suspects, later }: Failure): boolean {
  if (kind !== 'missing') return false;
  const named = suspects
    .flatMap(({ args }) => args)
    .filter((arg) => /^\w/.test(arg) && error.includes(arg));
  const [folder] = (call.cwd ?? '.').split('/');
  if (named.some((arg) => arg.split('/')[0] === folder) || error.includes(`${folder}/${folder}/`))
    return true;
  // Agents record the folder unreliably, so also take a failed `cd` whose removal cured the command.
  const [cd] = suspects;
  const rest = call.command?.split('&&').slice(1).join('&&').trim();
  return cd?.program === 'cd' && later.some((it) => !it.hasFailed && it.call.command === rest);
}

/** Where a segment ran, relative to the repository. */
function folderOf({ call, segments }: Step, segment: Segment): string {
  const moves = segments
    .slice(0, segments.indexOf(segment))
    .filter(({ program }) => program === 'cd');
  return moves.reduce((folder, { words: [, target = '~'] }) => {
    const path = target.replace(/["']/g, '').replaceAll('\\', '/');
    const next = path.startsWith(ROOT)
      ? posix.join('.', path.slice(ROOT.length))
      : /^[~/$]/.test(path)
        ? path
        : posix.join(folder, path);
    return next.replace(/(?<=.)\/$/, '');
  }, call.cwd ?? '.');
}
