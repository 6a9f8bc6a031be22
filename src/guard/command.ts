import { bareName, type Call, hasFlag, isFlag, isOption, WINDOWS_PROGRAM } from './flags.ts';
import { matchesWord } from './glob.ts';
import { type Simple, split } from './split.ts';
import { wrappedBy } from './wrappers.ts';

/** What a simple command really runs, behind `FOO=1`, `env`, `timeout` and `sh -c`. */
export type Command = Call & Setting;

type Setting = {
  variables: string[];
  /** The programs that start it, outermost first, each with only its own arguments. */
  wrappers: Call[];
  chain: number;
};

const ASSIGNMENT = /^\w+=/;
// `.\gradlew.bat` or `C:\tools\npm.cmd`. No other shell has a reason to escape a letter.
const UNQUOTED_PATH = /^[^\s"'\\]+(?:\\[\w.@-]+)+$/;
const TIME: Call = { path: 'time', program: 'time', args: [] };
// More would overflow the stack, and is no command that anyone runs.
export const MOST_WRAPPERS = 20;

export function commandsIn(text: string): Command[] {
  return commandsInScript(text, { variables: [], wrappers: [], chain: 0 }, 1);
}

/** A pattern as a command. Most patterns name none of these programs, and are spared the parsing. */
export function patternFor(pattern: string, commands: Command[]): Command | undefined {
  const isNamed = ({ path, program }: Call): boolean =>
    pattern.includes(program) || pattern.includes(bareName(path));
  const mayMatch =
    commands.some((it) => isNamed(it) || it.wrappers.some(isNamed)) || /[*?"'\\]/.test(pattern);
  return mayMatch ? commandsIn(pattern)[0] : undefined;
}

/** The commands that some words run. There are several if a shell gets a script. */
export function unwrap(words: string[], outer: Setting, depth = outer.wrappers.length): Command[] {
  const start = words.findIndex((word) => !ASSIGNMENT.test(word));
  if (start === -1) return [];
  const variables = [...outer.variables, ...words.slice(0, start)];
  const [path = '', ...args] = words.slice(start);
  const program = programAt(path);
  const command = { variables, wrappers: outer.wrappers, chain: outer.chain, path, program, args };
  const wrapped = depth < MOST_WRAPPERS && wrappedBy(path, args);
  if (!wrapped) return [command];

  const { own, inner } = wrapped;
  // `env A=1 make` is only another way to write `A=1 make`.
  const isPlainEnv = program === 'env' && own.length === 0 && ASSIGNMENT.test(args[0] ?? '');
  const wrappers = isPlainEnv ? outer.wrappers : [...outer.wrappers, { path, program, args: own }];
  const setting = { variables, wrappers, chain: outer.chain };
  // A fraction keeps the script's first chain with the outer one, and its later chains apart.
  const commands =
    typeof inner === 'string'
      ? commandsInScript(inner, setting, 0.001)
      : unwrap(inner, setting, depth + 1);
  return commands.length > 0 ? commands : [command];
}

/**
 * Whether a command is one that a pattern describes. The pattern's variables and flags may stand
 * anywhere among their kind. Its other words must be the command's first, so that `git push` matches
 * `git -C web push origin`, but not `git log --oneline src push`.
 * `timeout` is like any command that it starts. `sudo make` is like `make` only under `sudo`.
 */
export function isLike(wanted: Command, command: Command): boolean {
  // How long a wrapper waits does not make it another command.
  const hasWrapper = (wrapper: Call): boolean => {
    const args = wrapper.args.filter((arg) => !/^\d/.test(arg));
    return command.wrappers.some((it) => matchesCall({ ...wrapper, args }, it));
  };
  return (
    wanted.variables.every((glob) => command.variables.some((it) => matchesWord(glob, it))) &&
    wanted.wrappers.every(hasWrapper) &&
    [command, ...command.wrappers].some((it) => matchesCall(wanted, it))
  );
}

/** Without its folder or `.exe`. */
export function programAt(path: string): string {
  return path.replace(/^.*[\\/]|\.exe$/gs, '');
}

function commandsInScript(text: string, outer: Setting, chainStep: number): Command[] {
  return split(text).flatMap((simple) =>
    unwrap(wordsOf(simple), {
      variables: outer.variables,
      wrappers: simple.isTimed ? [...outer.wrappers, TIME] : outer.wrappers,
      chain: outer.chain + simple.chain * chainStep,
    }),
  );
}

/** The splitter takes a backslash for an escape. This gives a Windows path its folders back. */
function wordsOf({ words, written }: Simple): string[] {
  return written.map((word, index) =>
    word.includes('\\') && UNQUOTED_PATH.test(word) && /\\\w/.test(word)
      ? word.replaceAll('\\', '/')
      : (words[index] ?? ''),
  );
}

function matchesCall(wanted: Call, call: Call): boolean {
  if (!isSameProgram(wanted, call)) return false;
  const has = (glob: string): boolean =>
    hasFlag(call, glob) || call.args.some((arg) => matchesWord(glob, arg.split('=')[0] ?? arg));
  if (!wanted.args.filter(isFlag).every(has)) return false;
  const name = bareName(call.path);
  const operands = withoutRun(name, wanted.args).filter((word) => !isFlag(word));
  return name === 'make'
    ? operands.every((glob) => call.args.some((arg) => matchesWord(glob, arg)))
    : startsWith(operands, withoutRun(name, call.args));
}

/** `gradlew` is also `gradlew.bat`, but a pattern that says `gradlew.bat` means only that one. */
function isSameProgram(wanted: Call, { path, program }: Call): boolean {
  if (![program, bareName(path)].some((name) => matchesWord(wanted.program, name))) return false;
  // `./scripts/test` is not the shell's `test`.
  const given = path.replaceAll('\\', '/');
  const glob = `*${wanted.path.replace(/^\.\//, '')}`;
  return (
    !wanted.path.includes('/') ||
    [given, given.replace(WINDOWS_PROGRAM, '')].some((it) => matchesWord(glob, it))
  );
}

function startsWith(operands: string[], args: string[]): boolean {
  let found = 0;
  for (const [index, arg] of args.entries()) {
    const operand = operands[found];
    if (operand === undefined) break;
    if (matchesWord(operand, arg)) found++;
    else if (!isOption(args, index)) return false;
  }
  return found === operands.length;
}

/** `npm run test` and `npm --silent run test` are `npm test`. */
function withoutRun(program: string, args: string[]): string[] {
  if (!/^(?:npm|pnpm|yarn)$/.test(program)) return args;
  const isRun = (arg = ''): boolean => arg === 'run' || arg === 'run-script';
  const at = args.findIndex((arg, index) => isRun(arg) || !isOption(args, index));
  const hasScript = args.slice(at + 1).some((arg) => !isFlag(arg));
  return isRun(args[at]) && hasScript ? args.toSpliced(at, 1) : args;
}
