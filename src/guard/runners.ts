import { type Command, isLike, MOST_WRAPPERS, patternFor, unwrap } from './command.ts';
import { bareName, hasFlag, isFlag, JOINING } from './flags.ts';

/** How a command starts when it runs a tool in the project's environment. Options are left out. */
const RUNNERS = [
  /^(?:npx|pnpx|bunx|uvx) /,
  /^(?:pnpm|yarn) (?:workspace \S+ )?(?:(?:run|exec|dlx) )?/,
  /^(?:direnv exec|docker exec|docker[ -]compose (?:exec|run)) \S+ /,
  /^\S+ (?:tool )?(?:run|exec|x) (?:[\w-]+@\S+ (?=\S))*/,
];
const PYTHON = /^(?:python[\d.]*|py)$/;
const RUNNER_OPTION_WITH_VALUE =
  /^(?:-[CFefnpu]|--(?:filter|prefix|dir|directory|cwd|workspace|workdir|name|project|package|python|with|from|spec|extra|group|env|env-file|environment|file|user|source))$/;

/** Programs that are no prefix, beside those in `JOINING`. */
const TOOLS = new Set(
  `find fd awk jq hg svn go node deno ruby perl php java dotnet just rake gem bundle composer pipx
  pipenv pdm hatch rye pixi conda mamba mise asdf nvm volta corepack rustup apk pacman snap choco
  scoop winget systemctl aws gcloud gsutil az helm terraform tmux claude codex gemini`.split(/\s+/),
);
/** These take their arguments as text, and many are also other programs' subcommands. */
const TAKING_TEXT = new Set(
  `echo printf print Write-Host Write-Output man info help tldr apropos whatis which where whereis
  type command hash alias export test cd touch diff file stat kill pkill pgrep killall`.split(
    /\s+/,
  ),
);

/** With these a tool only describes itself, or lists what it would do. */
const ASKING_FLAG =
  /^(?:--?(?:version|help)|--(?:dry-run|collect-only|co|fixtures|markers|list|listTests|list-tests|no-run|showConfig|show-config|print-config))$/;
/** For most other tools, `-v` means verbose. */
const VERSION_BY_V = /^(?:tsc|eslint|prettier|jest|vitest|rspec|rubocop|make|mvnw?|gradlew?)$/;

/**
 * A command, and what it may run behind a prefix, as far as that can count against a pattern. One
 * word alone may be a subcommand or a name, so it must be a known tool, at once, with arguments.
 */
export function readingsOf(pattern: string, command: Command): Command[] {
  const [first = '', ...rest] = command.args;
  const isOneWord = !/\s[^\s*]/.test(pattern.trim());
  const isInDoubt = isOneWord && !(rest.length > 0 && isTool(first, rest));
  return isInDoubt ? [command] : [command, ...behindPrefix(command)];
}

/** Whether a command is one that a pattern describes, also behind a runner or a prefix. */
export function runs(pattern: string, command: Command): boolean {
  const layers = readingsOf(pattern, command).flatMap(layersOf);
  const wanted = patternFor(pattern, layers);
  return wanted !== undefined && isAmong(wanted, layers);
}

/** Whether a command does a check's work. It needs the check's runner, but no `timeout` or `sudo`. */
export function satisfies(check: string, command: Command): boolean {
  // A check that is overlooked stops the agent for nothing, so here every reading counts.
  const layers = [command, ...behindPrefix(command)].flatMap(layersOf);
  const wanted = patternFor(check, layers);
  if (!wanted || !isAmong({ ...wanted, wrappers: [] }, layers)) return false;
  return !layers.some(onlyAsks) || layersOf(wanted).some(onlyAsks);
}

/**
 * An unknown program may be a **prefix**, which only starts the command after it, as one that trims
 * output does. These are the commands that follow it at once, and after one plain word.
 */
export function behindPrefix(command: Command): Command[] {
  const { path, args } = command;
  // A variable may hold any program.
  if (path.startsWith('$') || isKnown(bareName(path), args)) return [];
  const [first = -1, second = -1] = [...args.keys()].filter((at) => !isFlag(args[at] ?? ''));
  const word = args[first] ?? '';
  const isMode = /^[\w-]+$/.test(word) && !isKnown(word, args.slice(first + 1));
  return (isMode ? [first, second] : [first]).flatMap((at) => startedAt(command, at));
}

function isKnown(name: string, args: string[]): boolean {
  return TAKING_TEXT.has(name) || isTool(name, args);
}

function isTool(name: string, args: string[]): boolean {
  return JOINING.has(name) || TOOLS.has(name) || PYTHON.test(name) || toolAt(name, args) !== -1;
}

function isAmong(wanted: Command, layers: Command[]): boolean {
  return layersOf(wanted).some((form) => layers.some((layer) => isLike(form, layer)));
}

/** A command, and then what each of its runners starts. */
function layersOf(command: Command): Command[] {
  const name = bareName(command.path);
  const inner = PYTHON.test(name)
    ? startedAt(command, moduleAt(command.args), 'python')
    : startedAt(command, toolAt(name, command.args));
  return [command, ...inner.flatMap(layersOf)];
}

/** The commands that start at one of a command's arguments, with the command as their wrapper. */
function startedAt(command: Command, at: number, program = bareName(command.path)): Command[] {
  const { path, args, variables, chain } = command;
  const tool = args[at];
  if (tool === undefined || command.wrappers.length >= MOST_WRAPPERS) return [];
  const wrappers = [...command.wrappers, { path, program, args: args.slice(0, at) }];
  const words = [tool.replace(/(?<=.)@.*/, ''), ...args.slice(at + 1)];
  return unwrap(words, { variables, chain, wrappers });
}

/** The place of `pytest` in `python -u -m pytest`, or -1. */
function moduleAt(args: string[]): number {
  const at = args.findIndex(
    (arg, index) => arg === '-m' || !(isFlag(arg) || /^-[WX]$/.test(args[index - 1] ?? '')),
  );
  return args[at] === '-m' ? at + 1 : -1;
}

/** The place of `pytest` in `uv run --with httpx pytest`, or -1. */
function toolAt(program: string, args: string[]): number {
  const places = [...args.keys()].filter(
    (index) => !isFlag(args[index] ?? '') && !RUNNER_OPTION_WITH_VALUE.test(args[index - 1] ?? ''),
  );
  const start = [program, ...places.slice(0, 6).map((index) => args[index]), ''].join(' ');
  const runner = RUNNERS.map((it) => it.exec(start)?.[0]).find(Boolean);
  return runner ? (places[runner.trim().split(' ').length - 1] ?? -1) : -1;
}

function onlyAsks(command: Command): boolean {
  const { args } = command;
  const name = bareName(command.path);
  const only = args.length === 1 ? args[0] : undefined;
  return (
    args.some((arg) => ASKING_FLAG.test(arg)) ||
    // Elsewhere, `-h` may name a host.
    args.at(-1) === '-h' ||
    only === 'version' ||
    only === 'help' ||
    (only === '-V' && name !== 'ctest') ||
    (only === '-v' && VERSION_BY_V.test(name)) ||
    (/^(?:make|just)$/.test(name) && hasFlag(command, '-n'))
  );
}
