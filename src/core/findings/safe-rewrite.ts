import { without } from '../base/lists.ts';
import type { Harness } from '../harness/harness.ts';
import { errorKind } from '../sessions/error-lines.ts';

// Agents get past errors in ways that nobody wants as a rule: forcing, skipping, aiming at production.
// No list of those is complete, so code advises only the shapes below and leaves the rest to a person.

/** Programs that do one another's job. */
const FAMILIES = [
  /^(?:npm|pnpm|yarn|bun)$/,
  /^(?:npx|pnpx|bunx)$/,
  /^(?:python[\d.]*|py)$/,
  /^(?:pip[\d.]*|uv|poetry)$/,
  /^mvnw?(?:\.cmd)?$/,
  /^gradlew?(?:\.bat)?$/,
  /^(?:docker|podman)(?:-compose)?$/,
];
const RUNNER =
  /^(?:(?:uv|poetry|pipenv|pdm|hatch|pixi|bun|npm|pnpm|yarn) (?:run|exec)|bundle exec|mise (?:exec|x) --|npx|bunx|pnpm|yarn|uvx?|python3? -m|go run|(?:ba)?sh|node|xvfb-run)$/;
const HARMLESS_VARIABLE =
  /^(?:\w*CACHE\w*=(?:\/tmp\/|\.)[\w./-]*|PYTHONPATH=[\w.][\w./:]*|CI=(?:1|true)|CGO_ENABLED=[01])$/;
export const RISKY_FLAG =
  /^-(?:[fykdDnuU]|[pW].+)$|no-|force|accept|approve|allow|insecure|trust|skip|ignore|exclude|unsafe|yes|disable|update|lock|overwrite|hard|legacy|break|delete|prune|reset|admin|auto$|all$|=false/;
const ONE_MACHINE = /^py$|\.(?:bat|cmd|exe)$|^[~/]/;

const LOCKFILES: Record<string, string[]> = {
  npm: ['package-lock.json'],
  pnpm: ['pnpm-lock.yaml'],
  yarn: ['yarn.lock'],
  bun: ['bun.lock', 'bun.lockb'],
  uv: ['uv.lock'],
  poetry: ['poetry.lock'],
};

export function isSameFamily(a: string, b: string): boolean {
  return FAMILIES.some((family) => family.test(a) && family.test(b));
}

/** Whether turning `wrong` into `right` can be advised on the strength of `error` alone. */
export function isSafeRewrite(
  wrong: string[],
  right: string[],
  error: string,
  harness: Harness,
): boolean {
  const [removed, added] = [without(wrong, right), without(right, wrong)];
  const isNamed = (word: string): boolean =>
    error.split(/[\s'"`‘’,]|:\s/).includes(word) || error.endsWith(word);
  const bare = (words: string[]): string => words.join(' ').replace(/["'\\]/g, '');
  if (bare(wrong) === bare(right)) return true;

  const [was = '', now = ''] = [wrong, right].map((words) =>
    words.find((word) => !word.includes('=')),
  );
  if (was !== now) {
    if (ONE_MACHINE.test(now) || isTheRepositorysTool(was, now, harness)) return false;
    const [wasName = '', nowName = ''] = [was, now].map((path) => path.split('/').at(-1));
    if (removed.length === 0) return RUNNER.test(added.join(' '));
    // A wrapper that is merely not installed on one machine is still wanted on the others.
    if (added.length === 0) return isNamed(now) && errorKind(error) === 'usage';
    return (
      (wasName === nowName || isSameFamily(wasName, nowName)) &&
      added.slice(1).every((word) => /^[a-z]+$/.test(word))
    );
  }

  const isRejected = (word: string): boolean =>
    errorKind(error) === 'usage' &&
    (isNamed(word) || (word.startsWith('-') && /\bTTY\b/.test(error)));
  const isHarmless = (word: string): boolean => {
    if (word.startsWith('-')) return !RISKY_FLAG.test(word);
    // A new operand is a value that the error asked for, or the right name for a wrong one.
    return word.includes('=')
      ? HARMLESS_VARIABLE.test(word)
      : isNamed(word) || removed.some((it) => !it.startsWith('-'));
  };
  return removed.every(isRejected) && added.every(isHarmless);
}

/** With `yarn.lock` in the repository, a missing `yarn` is one machine's trouble. */
function isTheRepositorysTool(failing: string, working: string, { tree }: Harness): boolean {
  const isBacked = (tool: string): boolean =>
    Object.hasOwn(LOCKFILES, tool) && (LOCKFILES[tool] ?? []).some((name) => tree.has(name));
  return isBacked(failing) && !isBacked(working);
}
