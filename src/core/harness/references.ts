import { uniq } from 'es-toolkit';
import { type Harness, hasPath } from './harness.ts';
import { codeSpansIn } from './outline.ts';
import { isDefined } from './scripts.ts';

// `scripts/seed.py`, `./dist/` or `go.mod`, but not "e.g."
const PATH = /(?<![\w/.:-])(?:[\w.*-]+\/[\w.*/-]*[\w*/]|[\w.-]+\/|[\w-]{2,}\.[a-z]\w{1,4}\b)/g;

/** The commands and paths that a text names, whether or not they exist. */
export function namesIn(text: string): string[] {
  return uniq([...codeSpansIn(text), ...(text.replace(/`[^`]+`/g, ' ').match(PATH) ?? [])]);
}

/** The names in a text that may be scripts, files or folders of the repository. */
export function referencesIn(text: string): string[] {
  const scripts = codeSpansIn(text).flatMap(
    (span) => /^(?:(?:npm|pnpm|yarn|bun|mise)(?: run)?|make|just) \w[\w:.-]*/.exec(span)?.[0] ?? [],
  );
  const paths = (text.match(PATH) ?? []).map((path) => path.replace(/^\.\/|\/?[^/]*\*.*|\/$/g, ''));
  return uniq([...scripts, ...paths]).filter(Boolean);
}

export function exists(reference: string, harness: Harness): boolean {
  return reference.includes(' ') ? isDefined(reference, harness) : hasPath(reference, harness);
}
