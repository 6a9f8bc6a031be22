import { posix } from 'node:path';
import { uniq } from 'es-toolkit';
import { commandsIn } from '../../guard/command.ts';
import { matchesPath } from '../../guard/glob.ts';
import { groupBy } from '../base/lists.ts';
import { blocksIn } from '../base/markdown.ts';
import { familiesOf } from '../sessions/families.ts';
import type { Session } from '../sessions/session.ts';
import { stepsOf } from '../sessions/steps.ts';
import type { Invocation } from '../shell/launchers.ts';
import { isWork, nameOf } from '../shell/roles.ts';
import { splitCommand } from '../shell/segments.ts';
import { type Harness, layoutOf, upFrom } from './harness.ts';
import { codeSpansIn } from './outline.ts';
import { scriptCallIn } from './scripts.ts';

// A subject is a file or folder of the repository, or a command with `$ ` before it.

const PATH_WORD = /[\p{L}\d_.*/-]*[\p{L}\d_*/]/gu;
// The stars of `src/**` are not those of bold text.
const URL_OR_BOLD = /\w+:\/\/\S+|(?<!\/)\*\*(?!\/)/g;
const SHELL = /^(?:(?:ba|z)?sh|shell|console|powershell)\b/i;
// `helm upgrade --install` and `./deploy.sh`, but not `import type`
const PLAINLY_COMMAND = /^(?:[a-z][\w -]* --?[a-z]|\.\/)/;
/** What these run is told by the script, which is a path. */
const INTERPRETER = /^(?:(?:ba|z)?sh|node|python[\d.]*|ruby|tsx|bun|deno|go)$/;

/** For a text: the independent sessions that touched a file or ran a command that it names. Null if it names none. */
type Counter = (text: string) => number | null;

export function sessionCounter(sessions: Session[], harness: Harness): Counter {
  const inFamily = familiesOf(sessions);
  const families = [...groupBy(sessions, (it) => inFamily(it).rootId).values()];
  const used = families.map((it) => usedIn(it, harness));
  return (text) => {
    const named = namedIn(text, used, harness);
    return named.length > 0 ? used.filter((own) => named.some((it) => own.has(it))).length : null;
  };
}

/** To touch a file is to touch each folder above it, and to run `git push` is to run `git`. */
function usedIn(sessions: Session[], harness: Harness): Set<string> {
  const steps = sessions.flatMap(stepsOf);
  // As typed, and as they are behind `sudo`, `bash -c` and the like.
  const ran = steps.flatMap(({ call, segments }) => [
    ...segments,
    ...commandsIn(call.command ?? ''),
  ]);
  const words = ran.flatMap(({ path, args }) => [path, ...args]);
  const paths = uniq([...steps.flatMap(({ call }) => call.paths), ...pathsAmong(words, harness)]);
  return new Set([...paths.flatMap(upFrom), ...namesOf(ran).flatMap(openingsOf)]);
}

function namedIn(text: string, used: Set<string>[], harness: Harness): string[] {
  const blocks = blocksIn(text);
  const spans = blocks.flatMap((it) => (it.type === 'inline' ? codeSpansIn(it.content) : []));
  const fences = blocks.filter(({ type }) => type === 'fence' || type === 'code_block');
  const namesIn = (line: string): string[] => namesOf(splitCommand(line.replace(/^\s*\$ /, '')));
  const toRun = [...text.matchAll(/\brun `([^`]+)`/gi)].map(([, span]) => span);
  const isCommand = (line: string): boolean =>
    PLAINLY_COMMAND.test(line) || toRun.includes(line) || Boolean(scriptCallIn(line));
  // That a session ran its program tells `pytest` from any other word in backticks.
  const hasRun = (name: string): boolean =>
    openingsOf(name).some((it) => used.some((own) => own.has(it)));
  const lines = [...spans, ...fences.flatMap((it) => (it.info ? [] : it.content.split('\n')))];
  return [
    ...fences.filter(({ info }) => SHELL.test(info)).flatMap(({ content }) => namesIn(content)),
    ...lines.flatMap((line) => namesIn(line).filter((name) => isCommand(line) || hasRun(name))),
    ...pathsAmong(text.replace(URL_OR_BOLD, ' ').match(PATH_WORD) ?? [], harness),
    ...spans.filter((it) => harness.tree.has(it) || layoutOf(harness.tree).folders.has(it)),
  ].filter((it) => it !== '.');
}

function pathsAmong(words: string[], harness: Harness): string[] {
  return uniq(words).flatMap((it) => (/[./]/.test(it) ? pathsMeant(it, harness) : []));
}

/** `auth/login.ts` may stand for `src/auth/login.ts`, and `*.sql` for many files. */
function pathsMeant(word: string, { tree }: Harness): string[] {
  const { folders, byName } = layoutOf(tree);
  const path = posix.normalize(word).replace(/^(?:\.\.\/)+|\/[*/]*$/g, '');
  if (tree.has(path) || folders.has(path)) return [path];
  if (path.includes('*'))
    return /\w/.test(path) ? [...tree].filter((it) => matchesPath(`**/${path}`, it)) : [];
  const alike = byName.get(posix.basename(path)) ?? [];
  if (!/^[/~]/.test(path)) return alike.filter((it) => it.endsWith(`/${path}`));
  // The checkout's own place is not known, so the longest path that ends an absolute one is taken.
  const ends = alike.filter((it) => path.endsWith(`/${it}`));
  return ends.sort((a, b) => b.length - a.length).slice(0, 1);
}

/** `pnpm run lint` and `pnpm lint` are one command. */
function namesOf(commands: Invocation[]): string[] {
  const names = commands.filter(isWork).map((it) => nameOf(it).replace(/ run(?= |$)/, ''));
  return uniq(names).flatMap((it) => (INTERPRETER.test(it) ? [] : `$ ${it}`));
}

/** `$ git` and `$ git push` */
function openingsOf(name: string): string[] {
  return [...name.matchAll(/\S+/g)].slice(1).map((it) => name.slice(0, it.index) + it[0]);
}
