import { posix } from 'node:path';
import { hasPath } from '../../harness/harness.ts';
import { ROOT } from '../../sessions/scrub.ts';
import type { Step } from '../../sessions/steps.ts';
import { agreed, type Detector } from '../detector.ts';
import type { Failure } from '../failures.ts';
import { isSimilar } from '../retries.ts';

const COMMON_NAME = /^(?:\.env|index|main|mod|package|readme|makefile|__init__)\b/i;
const TEMPLATE = /example|sample|template|dist/;

/** Agents keep reaching for a file that is not there, or is there under another name. */
export const missingPath: Detector = {
  name: 'missing-path',

  read(failure) {
    const path = failure.kind === 'missing' ? missingIn(failure) : undefined;
    // If the same path works later, something made it in between.
    if (!path || failure.later.some((it) => !it.hasFailed && pathsIn(it).includes(path)))
      return undefined;
    const isMeant = (other: string): boolean => other !== path && isSameFile(path, other);
    const step = failure.later.find((it) => !it.hasFailed && pathsIn(it).some(isMeant));
    const found = step && pathsIn(step).find(isMeant);
    return {
      cause: `missing ${path}`,
      subject: path,
      recovery: found ? { step, subject: found } : undefined,
    };
  },

  diagnose(findings, { harness }) {
    const path = findings[0].subject ?? '';
    if (hasPath(path, harness)) return 'dropped';
    const title = `Agents look for \`${path}\`, which does not exist`;
    const isNamed = [...harness.files.values()].some((text) => text.includes(path));
    const found = agreed(findings, ({ recovery }) => recovery?.subject);
    const namesakes = isNamed ? [...harness.tree].filter((other) => isRespelled(path, other)) : [];
    const right =
      found && hasPath(found, harness) ? found : namesakes.length === 1 ? namesakes[0] : undefined;
    if (right) {
      const how = `\`${right}\`, not \`${path}\``;
      const culprits = [{ text: path, replacement: right }];
      return {
        title,
        advice: {
          headline: `the file is ${how}`,
          rule: `The file is ${how}.`,
          culprits,
          keywords: [right],
        },
      };
    }
    if (isNamed)
      return {
        title,
        tell: 'The harness names it, and nothing shows what took its place.',
        mayHaveFix: true,
      };
    // Otherwise the agents only wondered whether it exists.
    return found
      ? { title, tell: 'They then find it outside the repository, where no instruction can point.' }
      : 'dropped';
  },
};

function missingIn(failure: Failure): string | undefined {
  const { call, suspects, error } = failure;
  if (call.kind === 'read') return call.paths[0];
  const named = suspects
    .flatMap(({ words }) => words)
    .map(unquoted)
    .find((word) => isPath(word) && error.includes(word));
  return named && fromRoot(named, failure);
}

function pathsIn(step: Step): string[] {
  const words = step.segments.flatMap((segment) => segment.words).map(unquoted);
  return [...step.call.paths, ...words.filter(isPath).map((word) => fromRoot(word, step))];
}

function unquoted(word: string): string {
  return word.replace(/^["']|["']$/g, '');
}

function isPath(word: string): boolean {
  return /^[\w.~$/][^\s*=]*$/.test(word) && /\/\w|\.[a-z]\w*$/i.test(word);
}

function fromRoot(path: string, { call }: Step): string {
  if (path.startsWith(`${ROOT}/`)) return path.slice(ROOT.length + 1);
  return /^[~/$]/.test(path) ? path : posix.join(call.cwd ?? '.', path);
}

/** It is a level deeper or higher, or its name is spelled a little differently. */
function isSameFile(wrong: string, right: string): boolean {
  const [a, b] = [posix.parse(wrong), posix.parse(right)];
  if (a.dir !== b.dir)
    return wrong.includes('/')
      ? right.endsWith(`/${wrong}`) || wrong.endsWith(`/${right}`)
      : a.base === b.base && !COMMON_NAME.test(a.base);
  return (
    (a.name === b.name && !TEMPLATE.test(b.ext)) || (a.ext === b.ext && isSimilar(a.name, b.name))
  );
}

/** `.yml` for `.yaml`. Without an agent to show the way, nothing further off is certain. */
function isRespelled(wrong: string, right: string): boolean {
  const [a, b] = [posix.parse(wrong), posix.parse(right)];
  return a.dir === b.dir && a.name === b.name && isSimilar(a.ext, b.ext);
}
