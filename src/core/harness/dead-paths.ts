import { posix } from 'node:path';
import { uniq } from 'es-toolkit';
import ignore from 'ignore';
import { hasWord } from '../base/text.ts';
import { foldersNamedIn, isInside, layoutOf, packageOf, upFrom } from './folders.ts';
import type { Harness } from './harness.ts';
import type { Place } from './places.ts';
import { codeSpansIn } from './references.ts';
import { type Context, wordsOf } from './reference-context.ts';

/** `isPointer`: a link, an import or `./run.sh`, which can only be meant as a file of this repository. */
export type NamedPath = { written: string; isPointer: boolean };

const PATH = /^(?:\.\.?\/)*\.?[\p{L}\d_][\p{L}\d_./-]*$/u;
const EXTENSION = /\.[a-z][a-z\d]{0,5}$/;
const LINK = /\]\(([^\s)#]+)(?:#[^\s)]*)?\)|(?<!\S)@(\S+\.(?:md|txt))\b/g;
// The script in `python scripts/seed.py --all` and in `./scripts/seed.sh`
const RUN =
  /(?:^\s*(?:\$ )?|&& )(?:(?:(?:ba|z)?sh|node|python3?|ruby|source|(?:npx )?tsx|(?:bun|uv|go|deno) run|bun) (\S+\/\S+)|(\.\/\S+\/\S+|\.\/\S+\.sh))(?= |$)/g;
const PLACEHOLDER =
  /(?:^|[/_.-])(?:foo|bar|baz|xx+|X+|N+|YYYY|my|your|some|name|example|path\/to)(?:$|[/_.-])|(?:My|Your)[A-Z]|Name\b|\.\.\./;
const UNTRACKED =
  /(?:^|\/)(?:node_modules|dist|build|out|target|coverage|tmp|\.?venv|\.git|\.next|\.env[^/]*|[^/]*\.local(?:\.[^/]*)?)(?:\/|$)|\.(?:db|sqlite3?|log|pid|sock)$/;
// What a build, a run or the agent itself makes is not there beforehand.
const MADE =
  /\b(?:creat(?:e[sd]?|ing)|generate[sd]?|outputs?|save[sd]?|produces?|emits?|written|stored|cached|(?:git-?)?ignored|untracked|runtime)\b|\b(?:writes?|logs?|cop(?:y|ie[sd])|buil[dt]s?|compile[sd]?|embeds?|download\w*|renam\w+|move)\b.* (?:in)?to\b|\b(?:put|place|go(?:es)?|belongs?)\b[^.]* in ``|\b(?:new(?: file| folder| directory)?|add(?: an?)?|write(?: an?)?|no|named|called):? ``|→|->/i;
const ENDINGS = ['ts', 'tsx', 'js', 'jsx', 'py', 'rs', 'example', 'sample', 'template'];
const NEGATED = /\b(?:never|not|avoid|instead of|rather than)\b|n['’]t\b/i;
// A command other than a check, which makes no files, or a word that puts steps in order.
const STEP =
  /^```|`(?:[\w-]+ |\.\/)[^`]*(?<!test|lint|check)`|\b(?:then |afterwards|(?:run|runs|running) (?:`[\w-]+`|the ))/im;

/** The paths in a line, without those that are plainly there. */
export function pathsIn({ path, line }: Place, { tree }: Harness): NamedPath[] {
  const isCode = line.kind === 'code';
  const spans = isCode ? [] : codeSpansIn(line.text);
  const prose = isCode ? '' : line.text.replace(/`[^`]+`/g, '``');
  const pointers = [
    ...prose.matchAll(LINK),
    ...(isCode ? [line.text] : spans).flatMap((it) => [...it.matchAll(RUN)]),
  ].map(([, first, second]) => first ?? second ?? '');
  const bare = prose
    .replace(/\[[^\]]*\]\([^)]*\)/g, '')
    .split(/\s+/)
    .map((word) => word.replace(/^[(*"]+|[)*".,;:]+$/g, ''))
    .filter((word) => word.includes('/') && EXTENSION.test(word));
  // The text of a link is only its label.
  const named = spans
    .filter((it) => !line.text.includes(`\`${it}\`](`))
    .map((it) => it.replace(/:\d[\d:-]*$/, ''));
  const isPointer = (it: string): boolean =>
    pointers.includes(it) && (it.startsWith('./') || prose.includes(it));
  return uniq([...pointers, ...named, ...bare])
    .filter((it) => PATH.test(it) && (it.includes('/') || EXTENSION.test(it)))
    .filter((it) => !PLACEHOLDER.test(it) && !UNTRACKED.test(it))
    .filter((it) => !tree.has(posix.join(posix.dirname(path), it)))
    .map((written) => ({ written, isPointer: isPointer(written) }));
}

/** The paths from the root that it could have meant, likeliest first, if none of them is there. */
export function missingPaths(written: string, context: Context, harness: Harness): string[] {
  const { home, named, nearby, before, after } = context;
  const isLink = before.endsWith('](');
  if (!isLink && (isMade(before + written + after) || NEGATED.test(wordsOf(before)))) return [];
  const path = posix.normalize(written).replace(/\/$/, '');
  const from = (all: string[]): string[] => uniq(all.map((it) => posix.join(it, path)));
  const candidates = from([...(isLink ? [] : named), home, packageOf(home, harness), '.']);
  const others = from([...upFrom(home), ...foldersNamedIn(nearby, home, harness)]);
  const isThere = [...candidates, ...others].some((it) => mayExist(it, harness));
  if (isThere || isShorthand(path, context, harness)) return [];
  return candidates.filter((it) => !it.startsWith('..'));
}

/** Whether a step comes first that may make the path. */
export function followsAStep(written: string, { leadUp }: Context): boolean {
  return STEP.test(leadUp.replaceAll(/`[^`]*`/g, (it) => (it.includes(written) ? '' : it)));
}

/** Those of its missing paths that it surely means. */
export function certainPaths(
  { written, isPointer }: NamedPath,
  missing: string[],
  { nearby, isGeneral }: Context,
  { tree, configs }: Harness,
): string[] {
  const { folders } = layoutOf(tree);

  const parts = posix.join(written, '.').split('/').filter(Boolean);
  // A path whose first folder is missing too may be another checkout's, a branch or a package's name.
  // A pointer is in that doubt only if the text speaks of that folder.
  if (isPointer && !(parts.length > 1 && hasWord(nearby.toLowerCase(), parts[0] ?? '')))
    return missing;
  const below = EXTENSION.test(written) && !isGeneral ? parts.length - 1 : 1;
  return missing.filter((path) => {
    const absent = upFrom(path).filter((it) => !folders.has(it));
    const isInTask = [...configs.values()].some((text) => absent.some((it) => hasWord(text, it)));
    return parts.length > 1 && absent.length <= below && !isInTask;
  });
}

/** Whether a sentence says that something makes the paths in it. */
export function isMade(sentence: string): boolean {
  return MADE.test(wordsOf(sentence));
}

function mayExist(path: string, harness: Harness): boolean {
  const { folders } = layoutOf(harness.tree);
  const parents = upFrom(path);
  // A parent that is in the tree itself is a submodule or a link, whose files are not listed.
  if (folders.has(path) || parents.some((it) => harness.tree.has(it))) return true;
  // A module is often named without its extension, and a local file is copied from its sample.
  if (ENDINGS.some((it) => harness.tree.has(`${path}.${it}`))) return true;
  // `internal/auth.Login` is a symbol of a package.
  if (folders.has(path.replace(/\.[A-Z]\w*$/, ''))) return true;
  return parents.slice(1).some((folder) => {
    const rules = harness.configs.get(posix.join(folder, '.gitignore'));
    const inside = folder === '.' ? path : path.slice(folder.length + 1);
    if (rules === undefined) return false;
    const ignored = ignore({ allowRelativePaths: true }).add(rules);
    return ignored.ignores(inside) || ignored.ignores(`${inside}/`);
  });
}

/** `auth/login.ts` may stand for `src/auth/login.ts`, but not for a file of an unrelated package. */
function isShorthand(path: string, context: Context, harness: Harness): boolean {
  const { home, named, isPinned, nearby } = context;
  const scopes = isPinned && named.length > 0 ? named : [home];
  const end = path.replace(/^(?:\.\.\/)+/, '');
  const isRelated = (owner: string): boolean =>
    owner === '.' ||
    scopes.some((it) => isInside(owner, packageOf(it, harness))) ||
    hasWord(`${nearby} ${end}`.toLowerCase(), posix.basename(owner));
  return (layoutOf(harness.tree).byName.get(posix.basename(path)) ?? []).some(
    (it) => it.endsWith(`/${end}`) && (!end.includes('/') || isRelated(packageOf(it, harness))),
  );
}
