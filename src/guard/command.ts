import { matchesWord } from './glob.ts';
import { split } from './split.ts';

/** What a simple command really runs, behind `FOO=1`, `env`, `timeout` and `sh -c`. */
export type Command = {
  variables: string[];
  path: string;
  program: string;
  args: string[];
  chain: number;
};

const ASSIGNMENT = /^\w+=/;
const TAKES_VALUE =
  /^(?:-[CcFfnpRw]|--(?:filter|prefix|dir|cwd|workspace|namespace|context|repo|project|profile|file))$/;
const WRAPPER = /^(?:env|exec|command|nice|nohup|sudo|time|timeout|xargs)$/;
const SHELL = /^(?:ba|da|k|z)?sh$/;

export function commandsIn(text: string): Command[] {
  return split(text).flatMap(({ words, chain }) => unwrap(words, [], chain));
}

/**
 * Whether a command is one that a pattern describes. The pattern's variables and flags may stand
 * anywhere among their kind. Its other words must be the command's first, so that `git push` matches
 * `git -C web push origin`, but not `git log --oneline src push`.
 */
export function matchesCommand(
  pattern: string,
  { variables, path, program, args }: Command,
): boolean {
  // This spares parsing the pattern for nearly every command.
  if (!pattern.includes(program) && !/[*?"'\\]/.test(pattern)) return false;
  const [wanted] = commandsIn(pattern);
  if (!wanted || !matchesWord(wanted.program, program)) return false;
  // `./scripts/test` is not the shell's `test`.
  if (wanted.path.includes('/') && !matchesWord(`*${wanted.path.replace(/^\.\//, '')}`, path))
    return false;
  const isAmong = (words: string[]) => (glob: string) =>
    words.some((word) => matchesWord(glob, word));
  const operands = wanted.args.filter((word) => !isFlag(word));
  return (
    wanted.variables.every(isAmong(variables)) &&
    wanted.args
      .filter(isFlag)
      .every(isAmong(args.flatMap((arg) => [arg, arg.split('=')[0] ?? arg]))) &&
    (program === 'make'
      ? operands.every(isAmong(args))
      : startsWith(withoutRun(program, operands), withoutRun(program, args)))
  );
}

/** Without its folder or `.exe`. */
export function programAt(path: string): string {
  return path.replace(/^.*[\\/]|\.exe$/gs, '');
}

function startsWith(operands: string[], args: string[]): boolean {
  let found = 0;
  for (const [index, arg] of args.entries()) {
    const operand = operands[found];
    if (operand === undefined) break;
    if (matchesWord(operand, arg)) found++;
    else if (!isFlag(arg) && !TAKES_VALUE.test(args[index - 1] ?? '')) return false;
  }
  return found === operands.length;
}

function unwrap(words: string[], inherited: string[], chain: number): Command[] {
  const start = words.findIndex((word) => !ASSIGNMENT.test(word));
  if (start === -1) return [];
  const variables = [...inherited, ...words.slice(0, start)];
  const [path = '', ...args] = words.slice(start);
  const program = programAt(path);

  const script = SHELL.test(program) ? args.findIndex((arg) => /^-[a-z]*c$/.test(arg)) + 1 : 0;
  if (script > 0) {
    // A fraction keeps the script's first chain with the outer one, and its later chains apart.
    return split(args[script] ?? '').flatMap((it) =>
      unwrap(it.words, variables, chain + it.chain / 1000),
    );
  }
  // `command -v make` only asks whether it exists.
  const inner =
    WRAPPER.test(program) && args[0] !== '-v'
      ? args.findIndex(
          (arg, index) => !/^[-\d]/.test(arg) && !/^-[usgIk]$/.test(args[index - 1] ?? ''),
        )
      : -1;
  return inner === -1
    ? [{ variables, path, program, args, chain }]
    : unwrap(args.slice(inner), variables, chain);
}

/** `npm run test` is `npm test`. */
function withoutRun(program: string, args: string[]): string[] {
  return /^(?:npm|pnpm|yarn)$/.test(program) && args[0] === 'run' && args.length > 1
    ? args.slice(1)
    : args;
}

function isFlag(word: string): boolean {
  return word.startsWith('-');
}
