import { posix } from 'node:path';
import { parse } from 'jsonc-parser';
import { escapeRegExp } from '../base/text.ts';
import { layoutOf, upFrom } from './folders.ts';
import type { Harness } from './harness.ts';

/** A command that runs a script, a target or a task. */
export type ScriptCall = {
  written: string;
  runner: string;
  name: string;
  /** Without `run`, as in `pnpm lint`. */
  isShort: boolean;
  folder?: string;
  workspace?: string;
};

const FILES: Record<string, string[]> = {
  make: ['GNUmakefile', 'makefile', 'Makefile'],
  just: ['justfile', 'Justfile', '.justfile'],
  mise: ['mise.toml', '.mise.toml'],
};
const OPTION =
  '(?: (?:--prefix|--dir|--cwd|--directory|-C|--filter|-F|--workspace|-w|workspace)[ =](?!run )\\S+| -s| --silent)*';
// `CI=1 pnpm --filter web run test:unit`
const CALL = new RegExp(
  `^(?:\\$ )?(?:\\w+=\\S* )*((npm|pnpm|yarn|bun|make|just|mise)${OPTION}( run)?${OPTION} ([A-Za-z](?:[\\w:-]*\\w)?))(?: |$)`,
);
const FOLDER = / (?:--prefix|--dir|--cwd|--directory|-C)[ =]["']?([^\s"']+)/;
const WORKSPACE = / (?:--filter|-F|--workspace|-w|workspace)[ =]["']?([^\s"']+)/;
// With these, the script need not be in the file that we would look at.
const ELSEWHERE = / (?:-f|--file|--justfile|-r|--recursive|--workspaces|-ws|--if-present)\b/;
const BUILT_IN = new Set(
  `add approve-builds audit bin cache ci config create dedupe deploy dlx doctor env exec explain fetch
  global help i import info init install licenses link list ln login logout ls node npm outdated pack patch
  patch-commit patch-remove plugin pm prune publish rebuild remove repl rm root run self-update set setup
  store un uninstall unlink up update upgrade upgrade-interactive version view why workspace workspaces x`.split(
    /\s+/,
  ),
);
const USUAL_SCRIPT = /:|^(?:build|check|clean|dev|format|lint|start|test|typecheck)$/;
// Programs whose package has another name.
const PROGRAM = /^(?:tsc|tsgo|ng|svelte-kit|run-[ps]|ncu|depcruise|attw)$/;

export function scriptCallIn(command: string): ScriptCall | undefined {
  const [, written, runner = '', run, name = ''] = CALL.exec(command) ?? [];
  if (!written || ELSEWHERE.test(command)) return undefined;
  const isOwnCommand =
    (runner === 'npm' && name !== 'test') ||
    runner === 'mise' ||
    (runner === 'bun' && /^(?:test|build)$/.test(name)) ||
    (!FILES[runner] && BUILT_IN.has(name));
  // A fence may hold a sentence: "make sure that it builds".
  const isSentence = /^ [a-z]+ [a-z]+\b/i.test(command.split(written)[1] ?? '');
  // npm supplies these scripts itself.
  const isSupplied = runner === 'npm' && /^(?:env|restart)$/.test(name);
  if (isSupplied || (!run && (isOwnCommand || isSentence))) return undefined;
  const [options = ''] = command.split(' -- ');
  const [folder, workspace] = [FOLDER.exec(options)?.[1], WORKSPACE.exec(options)?.[1]];
  // To make and just, `run` is a target like any other.
  const target = run && /^(?:make|just)$/.test(runner) ? 'run' : name;
  return { written, runner, name: target, isShort: !run, folder, workspace };
}

/** All the files in which this runner's scripts are defined. */
export function filesOf({ runner }: ScriptCall, { tree }: Harness): string[] {
  const names = FILES[runner] ?? ['package.json'];
  return names.flatMap((name) => layoutOf(tree).byName.get(name) ?? []);
}

/** The file that the runner finds from a folder. */
export function fileFrom(folder: string, call: ScriptCall, harness: Harness): string | undefined {
  const files = filesOf(call, harness);
  return upFrom(folder).flatMap((up) => files.filter((it) => posix.dirname(it) === up))[0];
}

/** The package.json files that `--filter web` means. */
export function filesOfWorkspace(call: ScriptCall, harness: Harness): string[] {
  return filesOf(call, harness).filter((file) => {
    const name = String(manifestOf(harness.configs.get(file)).name);
    const names = [name, posix.basename(name), posix.dirname(file)];
    return names.includes(posix.normalize(call.workspace ?? ''));
  });
}

/** False only if it is certain that the file does not define the script. */
export function mayDefine(file: string, call: ScriptCall, harness: Harness): boolean {
  const text = harness.configs.get(file);
  if (text === undefined) return true;
  const name = escapeRegExp(call.name);
  const has = (pattern: string): boolean => new RegExp(pattern, 'm').test(text);
  switch (call.runner) {
    case 'make':
      // An include, a catch-all pattern or a computed target may define any name.
      return has(
        `^(?:[-s]?include |\\.DEFAULT:|\\$[({]eval|(?![\\t#])(?:[^:=\\n]* )?(?:${name}|[\\w-]*%|[\\w-]*\\$[({]\\w+[)}])(?: [^:=\\n]*)?:(?!:?=))`,
      );
    case 'just':
      return has(`^(?:import|mod|set fallback)\\b|^(?:alias |@)?${name}(?![\\w-]).*:`);
    case 'mise':
      return (
        has(`\\bincludes\\b|(?:tasks\\.|^\\s*|alias.*)["']?${name}["']?\\s*(?:[\\]=.,]|$)`) ||
        [...harness.tree].some((it) => /(?:^|\/)\.?mise(?:[/-]tasks\/|\/|\.\w+\.toml)/.test(it))
      );
    default:
      return mayRunInPackage(text, call, harness);
  }
}

function mayRunInPackage(text: string, call: ScriptCall, { configs }: Harness): boolean {
  const { runner, name, isShort } = call;
  const errors: never[] = [];
  parse(text.replace(/^\uFEFF/, ''), errors);
  if (errors.length > 0 || Object.hasOwn(Object(manifestOf(text).scripts), name)) return true;
  // These runners fall back on a dependency's program: `pnpm vitest`.
  const runsPrograms = runner === 'yarn' || runner === 'bun' || (runner === 'pnpm' && isShort);
  if (!runsPrograms || USUAL_SCRIPT.test(name)) return false;
  const packages = [text, configs.get('package.json')]
    .map(manifestOf)
    .flatMap((it) => [it.dependencies, it.devDependencies, it.bin])
    .flatMap((it) => Object.keys(Object(it)));
  return PROGRAM.test(name) || packages.some((it) => it.includes(name));
}

function manifestOf(text = ''): Record<string, unknown> {
  return Object(parse(text)) as Record<string, unknown>;
}
