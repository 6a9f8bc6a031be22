import { matchesWord } from './glob.ts';

/** A program with its arguments. */
export type Call = { path: string; program: string; args: string[] };

export const WINDOWS_PROGRAM = /\.(?:exe|cmd|bat|ps1)$/i;

/**
 * The programs that read `-ab` as `-a -b`, each with the letters that take a value and so end such
 * a word. Any other program's flags stay whole, since `go test -cover` holds no `-v`.
 */
export const JOINING = byProgram({
  'git commit': 'mcCFtuS',
  'git checkout, git switch, git worktree': 'bBcC',
  'git clean': 'e',
  'git push, git pull, git fetch, git clone': 'objX',
  'git merge, git rebase, git cherry-pick, git revert, git tag': 'msxFSX',
  'git log, git diff, git show, git grep': 'enABCGLMOSU',
  'git status': 'u',
  'git stash': 'm',
  git: '',
  'rm, rmdir, ls, chmod, chown, ps, du, df, set, uname, ss, netstat, gzip, cat, wc, tee': '',
  'cp, mv, ln': 'tS',
  mkdir: 'm',
  'head, tail': 'cn',
  'grep, egrep': 'efmABC',
  rg: 'efgjmrtABCT',
  sed: 'efi',
  sort: 'kot',
  tar: 'CTX',
  'zip, unzip': 'dx',
  rsync: 'efBT',
  curl: 'bcdemouwxAFHTX',
  wget: 'eilnotOPT',
  'ssh, scp': 'cilopFJLPR',
  'sh, bash, zsh': 'o',
  sudo: 'ugpCD',
  xargs: 'adnsEILP',
  make: 'fjloCIW',
  'npm, pnpm, yarn, bun': 'wCF',
  'pip, pip3, uv, poetry': 'cefiprtC',
  pytest: 'ckmnoprW',
  'jest, vitest': 'ct',
  cargo: 'jpFZ',
  'docker, podman, docker-compose': 'cehlmpuvw',
  kubectl: 'clno',
  'apt, apt-get, dnf, yum, brew': 'cot',
  gh: 'bFHRtX',
  psql: 'cdfhopvU',
});
/** What follows is for another program, as in `docker exec api go test -cover`. */
const END_OF_FLAGS = /^(?:--|go|find|java|terraform)$/;
/** The options that may stand before a subcommand with a value: `git -C web push`. */
const TAKES_VALUE =
  /^(?:-[CcFfnpRw]|--(?:filter|prefix|dir|directory|cwd|workspace|namespace|context|repo|project|profile|file|loglevel|registry|reporter))$/;

/** Gives each program of a key such as `cp, mv` an entry of its own. */
export function byProgram(table: Record<string, string>): Map<string, string> {
  const rows = Object.entries(table);
  return new Map(rows.flatMap(([names, value]) => names.split(', ').map((it) => [it, value])));
}

/** `npm` for `npm.cmd` and `bin/NPM.EXE`. Windows ignores case. */
export function bareName(path: string): string {
  const name = path.replace(/^.*[\\/]/s, '');
  return WINDOWS_PROGRAM.test(name) ? name.replace(WINDOWS_PROGRAM, '').toLowerCase() : name;
}

export function isFlag(word: string): boolean {
  return word.startsWith('-');
}

/** Whether an argument is an option, or the value of the option before it. */
export function isOption(args: string[], index: number): boolean {
  return isFlag(args[index] ?? '') || TAKES_VALUE.test(args[index - 1] ?? '');
}

/** Whether a call has a flag, alone or among others. `-rf` is also in `-fr` and in `-r -f`. */
export function hasFlag(call: Call, glob: string): boolean {
  if (call.args.some((arg) => matchesWord(glob, arg))) return true;
  const valueLetters = valueLettersOf(call);
  if (valueLetters === undefined || !/^-[a-z]+$/i.test(glob)) return false;
  // `-uno` is `-u` with a value, which another `-u` does not match.
  if (lettersIn(glob, valueLetters) !== glob.slice(1)) return false;
  const given = lettersOf(call.args, valueLetters);
  return glob.split('').every((letter) => letter === '-' || given.includes(letter));
}

function valueLettersOf({ path, args }: Call): string | undefined {
  const name = bareName(path);
  const subcommand = args.find((_, index) => !isOption(args, index));
  return JOINING.get(`${name} ${subcommand}`) ?? JOINING.get(name);
}

function lettersOf(args: string[], valueLetters: string): string {
  let given = '';
  let isValue = false;
  for (const arg of args) {
    if (!isValue && END_OF_FLAGS.test(arg)) break;
    // Some values may be left out, as in `make -j -ks`. A message may not.
    const letters: string = isValue ? '' : lettersIn(arg, valueLetters);
    const takesMessage = letters.endsWith('m') && valueLetters.includes('m');
    isValue = arg === '--message' || (arg === `-${letters}` && takesMessage);
    given += letters;
  }
  return given;
}

/** `am` for `-amFix`, where `m` takes a value. */
function lettersIn(word: string, valueLetters: string): string {
  const letters = /^-([a-z]+)/i.exec(word)?.[1] ?? '';
  const last = letters.split('').findIndex((letter) => valueLetters.includes(letter));
  return last === -1 ? letters : letters.slice(0, last + 1);
}
