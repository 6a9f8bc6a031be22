import { type Command, isLike, MOST_WRAPPERS, patternFor, unwrap } from './command.ts';
import { hasFlag, isFlag } from './flags.ts';
import { bareName } from './windows.ts';

/** How a command starts when it runs a tool in the project's environment. Options are left out. */
const RUNNERS = [
  /^(?:npx|pnpx|bunx|uvx) /,
  /^(?:uv(?: tool)?|poetry|pipenv|pipx|pdm|hatch|pixi|rye|conda|mamba|micromamba|coverage) run /,
  /^(?:npm|bun|bundle|composer|mise|asdf|rbenv|pyenv) (?:exec|x) (?:[\w-]+@\S+ (?=\S))*/,
  /^bun run /,
  /^(?:pnpm|yarn) (?:workspace \S+ )?(?:(?:run|exec|dlx) )?/,
  /^(?:direnv exec|docker exec|docker[ -]compose (?:exec|run)) \S+ /,
];
const PYTHON = /^(?:python[\d.]*|py)$/;
const RUNNER_OPTION_WITH_VALUE =
  /^(?:-[CFefnpu]|--(?:filter|prefix|dir|directory|cwd|workspace|workdir|name|project|package|python|with|from|spec|extra|group|env|env-file|environment|file|user|source))$/;

/** With these a tool only describes itself, or lists what it would do. */
const ASKING_FLAG =
  /^(?:--?(?:version|help)|--(?:dry-run|collect-only|co|fixtures|markers|list|listTests|list-tests|no-run|showConfig|show-config|print-config))$/;
/** For most other tools, `-v` means verbose. */
const VERSION_BY_V = /^(?:tsc|eslint|prettier|jest|vitest|rspec|rubocop|make|mvnw?|gradlew?)$/;

/**
 * Whether a command is one that a pattern describes, also behind a runner: `uv run pytest` runs
 * `pytest`. A `block` rule does not look there, since its advice is often to use the runner.
 */
export function runs(pattern: string, command: Command): boolean {
  const layers = layersOf(command);
  const wanted = patternFor(pattern, layers);
  return wanted !== undefined && isAmong(wanted, layers);
}

/** Whether a command does a check's work. It needs the check's runner, but no `timeout` or `sudo`. */
export function satisfies(check: string, command: Command): boolean {
  const layers = layersOf(command);
  const wanted = patternFor(check, layers);
  if (!wanted || !isAmong({ ...wanted, wrappers: [] }, layers)) return false;
  return !layers.some(onlyAsks) || layersOf(wanted).some(onlyAsks);
}

function isAmong(wanted: Command, layers: Command[]): boolean {
  return layersOf(wanted).some((form) => layers.some((layer) => isLike(form, layer)));
}

/** A command, and then what each of its runners starts, with the runner as a wrapper. */
function layersOf(command: Command): Command[] {
  const { path, args, variables, chain } = command;
  const name = bareName(command.path);
  const isPython = PYTHON.test(name);
  const at = isPython ? moduleAt(args) : toolAt(name, args);
  const tool = args[at];
  if (tool === undefined || command.wrappers.length >= MOST_WRAPPERS) return [command];
  const runner = { path, program: isPython ? 'python' : name, args: args.slice(0, at) };
  const words = [tool.replace(/(?<=.)@.*/, ''), ...args.slice(at + 1)];
  const inner = unwrap(words, { variables, chain, wrappers: [...command.wrappers, runner] });
  return [command, ...inner.flatMap(layersOf)];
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
