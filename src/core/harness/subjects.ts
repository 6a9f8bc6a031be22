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
import { layoutOf, upFrom } from './folders.ts';
import type { Harness } from './harness.ts';
import { codeSpansIn } from './references.ts';

/** The repository's files and folders, and the commands, that a text names or a session used. */
type Subjects = { paths: string[]; commands: string[] };

const PATH_WORD = /[\p{L}\d_.*/-]*[\p{L}\d_*/]/gu;
// The stars of `src/**` are not those of bold text.
const URL_OR_BOLD = /\w+:\/\/\S+|(?<!\/)\*\*(?!\/)/g;
const SHELL = /^(?:(?:ba|z)?sh|shell|console|powershell)\b/i;
// `make release`, `helm upgrade --install` and `./deploy.sh`, but not `import type`
const PLAINLY_COMMAND = /^(?:(?:npm|pnpm|yarn|bun|make|just|mise) |[a-z][\w -]* --?[a-z]|\.\/)/;
/** What these run is told by the script, which is a path. */
const INTERPRETER = /^(?:(?:ba|z)?sh|node|python[\d.]*|ruby|tsx|bun|deno|go)$/;

/**
 * Counts the independent sessions that touched a file or ran a command that a text names.
 * The count is null if it names none.
 */
export function sessionCounter(
  sessions: Session[],
  harness: Harness,
): (text: string) => number | null {
  const inFamily = familiesOf(sessions);
  const used = [...groupBy(sessions, (it) => inFamily(it).rootId).values()].map((family) =>
    usedIn(family, harness),
  );
  const programs = new Set(used.flatMap(({ commands }) => commands.map(programOf)));
  return (text) => {
    const { paths, commands } = namedIn(text, programs, harness);
    if (paths.length + commands.length === 0) return null;
    const named = new Set(paths);
    // `git` alone stands for `git push` too.
    const isNamed = (ran: string): boolean => commands.some((it) => `${ran} `.startsWith(`${it} `));
    return used.filter(
      (it) => it.paths.some((path) => named.has(path)) || it.commands.some(isNamed),
    ).length;
  };
}

/** To touch a file is to touch each folder above it. */
function usedIn(sessions: Session[], harness: Harness): Subjects {
  const steps = sessions.flatMap(stepsOf);
  // As typed, and as they are behind `sudo`, `bash -c` and the like.
  const ran = steps.flatMap(({ call, segments }) => [
    ...segments,
    ...commandsIn(call.command ?? ''),
  ]);
  const words = uniq(ran.flatMap(({ path, args }) => [path, ...args]));
  const paths = [
    ...steps.flatMap(({ call }) => call.paths),
    ...words.filter((it) => /[./]/.test(it)).flatMap((it) => pathsMeant(it, harness)),
  ];
  return { paths: uniq(uniq(paths).flatMap(upFrom)), commands: namesOf(ran) };
}

/** `programs` are those that sessions ran, which tells `pytest` from any other word in backticks. */
function namedIn(text: string, programs: Set<string>, harness: Harness): Subjects {
  const blocks = blocksIn(text);
  const spans = blocks.flatMap((it) => (it.type === 'inline' ? codeSpansIn(it.content) : []));
  const fences = blocks.filter(({ type }) => type === 'fence' || type === 'code_block');
  const namesIn = (line: string): string[] => namesOf(splitCommand(line.replace(/^\s*\$ /, '')));
  const toRun = [...text.matchAll(/\brun `([^`]+)`/gi)].map(([, span]) => span);
  const isCommand = (line: string, name: string): boolean =>
    PLAINLY_COMMAND.test(line) || toRun.includes(line) || programs.has(programOf(name));
  const lines = [...spans, ...fences.flatMap((it) => (it.info ? [] : it.content.split('\n')))];
  const commands = [
    ...fences.filter(({ info }) => SHELL.test(info)).flatMap(({ content }) => namesIn(content)),
    ...lines.flatMap((line) => namesIn(line).filter((name) => isCommand(line, name))),
  ];
  const words = (text.replace(URL_OR_BOLD, ' ').match(PATH_WORD) ?? []).filter((it) =>
    /[./]/.test(it),
  );
  const paths = [
    ...uniq(words).flatMap((it) => pathsMeant(it, harness)),
    ...spans.filter((it) => harness.tree.has(it) || layoutOf(harness.tree).folders.has(it)),
  ];
  return { paths: paths.filter((it) => it !== '.'), commands };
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
  return alike
    .filter((it) => path.endsWith(`/${it}`))
    .sort((a, b) => b.length - a.length)
    .slice(0, 1);
}

/** `pnpm run lint` and `pnpm lint` are one command. */
function namesOf(commands: Invocation[]): string[] {
  const names = commands.filter(isWork).map((it) => nameOf(it).replace(/ run(?= |$)/, ''));
  return uniq(names).filter((it) => !INTERPRETER.test(it));
}

function programOf(command: string): string {
  return command.split(' ')[0] ?? '';
}
