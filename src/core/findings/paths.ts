import { posix } from 'node:path';
import { hasWord } from '../base/text.ts';
import { ROOT } from '../sessions/scrub.ts';
import type { Step } from '../sessions/steps.ts';
import type { Failure } from './failures.ts';
import { isSimilar } from './retries.ts';

// Failures that are about where a file is: it has another name, or the shell is in another folder.

const COMMON_NAME = /^(?:\.env|index|main|mod|package|readme|makefile|__init__)\b/i;
const TEMPLATE = /example|sample|template|dist/;

/** A path as the repository's root sees it. One outside the repository stays as it is. */
export function pathFrom(folder: string, typed: string): string {
  const path = typed.replaceAll('\\', '/').replace(/(?<=.)\/$/, '');
  if (path.startsWith(ROOT)) return posix.join('.', path.slice(ROOT.length));
  return /^[~/$]/.test(path) ? path : posix.join(folder, path);
}

/** From inside `src`, the agent asked for `src` or `src/…`, as if it were in the root. */
export function hasDrifted({ call, error, suspects, later, isReport }: Failure): boolean {
  if (call.kind !== 'shell' || isReport) return false;
  const named = suspects
    .flatMap(({ args }) => args)
    .filter((arg) => /^[\w.]/.test(arg) && hasWord(error, arg));
  const [folder] = (call.cwd ?? '.').split('/');
  const isFromRoot = folder !== '.' && named.some((arg) => arg.split('/')[0] === folder);
  if (isFromRoot || error.includes(`${folder}/${folder}/`)) return true;
  // Agents record the folder unreliably, so also take a failed `cd` whose removal cured the command.
  const rest = call.command?.split('&&').slice(1).join('&&').trim();
  return (
    suspects[0]?.program === 'cd' && later.some((it) => !it.hasFailed && it.call.command === rest)
  );
}

/** The file that a call did not find, unless something made it soon after. */
export function missingPathIn(failure: Failure): string | undefined {
  const { call, kind, error, suspects, later } = failure;
  const named = suspects
    .flatMap(({ path, args }) => [path, ...args])
    .find((word) => isPath(word) && error.includes(word));
  const path = call.kind === 'read' ? call.paths[0] : named && pathFrom(call.cwd ?? '.', named);
  if (kind !== 'missing' || !path) return undefined;
  return later.some((it) => !it.hasFailed && pathsIn(it).includes(path)) ? undefined : path;
}

/** The later call that took another file for the missing one. */
export function replacementOf(path: string, { later }: Failure): [Step, string] | undefined {
  for (const step of later.filter(({ hasFailed, call }) => !hasFailed && call.kind !== 'edit')) {
    const found = pathsIn(step).find((other) => mayStandFor(path, other));
    if (found) return [step, found];
  }
  return undefined;
}

function pathsIn({ call, segments }: Step): string[] {
  const words = segments.flatMap(({ path, args }) => [path, ...args]).filter(isPath);
  return [...call.paths, ...words.map((word) => pathFrom(call.cwd ?? '.', word))];
}

function isPath(word: string): boolean {
  return /^[\w.~$/][^\s*=]*$/.test(word) && !/\w\.\./.test(word) && /\/\w|\.[a-z]\w*$/i.test(word);
}

/** It has the same name in another folder, or a name that starts alike in the same folder. */
function mayStandFor(wrong: string, right: string): boolean {
  const [a, b] = [posix.parse(wrong), posix.parse(right)];
  if (a.dir !== b.dir)
    return (
      (a.base === b.base && !COMMON_NAME.test(a.base)) ||
      (a.dir !== '' && right.endsWith(`/${wrong}`))
    );
  const isAlike = isSimilar(a.name, b.name) || a.name.slice(0, 4) === b.name.slice(0, 4);
  return a.name === b.name ? !TEMPLATE.test(b.ext) : a.ext === b.ext && isAlike;
}
