import { posix } from 'node:path';
import { escapeRegExp, uniq } from 'es-toolkit';
import { parse, type ParseError } from 'jsonc-parser';
import type { Harness } from './harness.ts';

/** A command that runs a script, a target or a task. `isFiltered`: it names a workspace. */
export type ScriptCall = { written: string; runner: string; name: string; isFiltered: boolean };

/** In a runner's files, `defines` matches the line of the task NAME. With `mayDefine`, it may come from elsewhere. */
const RUNNERS: Record<string, { files: string[]; defines: string; mayDefine: string }> = {
  make: {
    files: ['Makefile', 'GNUmakefile', 'makefile'],
    defines: '^NAME\\s*:(?!=)',
    // An include, a catch-all pattern, a computed target, or one of several targets on a line
    mayDefine:
      '^(?:[-s]?include |\\.DEFAULT:|\\$[({]eval)|^(?![\\t#])[^:=\\n]*(?:NAME\\b|%(?!\\.)|\\$)[^:=\\n]*:(?!:?=)',
  },
  just: {
    files: ['justfile', 'Justfile', '.justfile'],
    defines: '^@?NAME(?![\\w-]).*:(?!=)',
    mayDefine: '^(?:import|mod|set fallback|alias NAME)\\b',
  },
  mise: {
    files: ['mise.toml', '.mise.toml'],
    defines: '^\\[tasks\\."?NAME"?\\]',
    mayDefine: '\\bincludes\\b|(?:tasks\\.|^\\s*|alias.*)["\']?NAME["\']?\\s*(?:[\\]=.,]|$)',
  },
};
export const TASK_FILES = ['package.json', ...Object.values(RUNNERS).flatMap((it) => it.files)];
const MISE_TASK_FILE = /(?:^|\/)\.?mise(?:[/-]tasks\/|\/|\.\w+\.toml)/;

// `CI=1 pnpm --filter web run test:unit`
const CALL =
  /^(?:\$ )?(?:\w+=\S* )*((npm|pnpm|yarn|bun|make|just|mise)( (?:--filter|-F|workspace)[ =]\S+)?( run)? ([A-Za-z](?:[\w:-]*\w)?))( .*|$)/;
// `pnpm vitest` and `yarn run tsc` run a dependency's program, and `pnpm audit` is built in.
const SURELY_SCRIPT =
  /^(?:make|just|(?:mise|pnpm) run|npm run(?! env$| restart$)|npm(?= test$)) |^(?:pnpm|yarn|bun run|yarn run) (?:.*:|(?:build|dev|format|lint|start|test|typecheck)$)/;
// An option may send the runner elsewhere, and a fence may hold a sentence: "make sure that it builds".
const UNSURE_ARGUMENTS = /^(?:(?! -- ).)* --?\w|^ [a-z]+ [a-z]+\b/i;

/** Whether the repository's root surely has this script, target or task. */
export function isDefined(command: string, { configs }: Harness): boolean {
  const [, runner = '', name = ''] = /^(\S+)(?: run)? ([\w:.-]+)(?: --)?$/.exec(command) ?? [];
  const { files, defines } = RUNNERS[runner] ?? {};
  if (files && defines) return files.some((it) => hasLine(configs.get(it), defines, name));
  return /^(?:npm|pnpm|yarn|bun)$/.test(runner) && hasScript(configs.get('package.json'), name);
}

/** Nothing, unless the command can only mean a script that has to be defined. */
export function scriptCallIn(command: string): ScriptCall | undefined {
  const [, written, runner = '', filter, run = '', name = '', rest = ''] = CALL.exec(command) ?? [];
  if (!written || !SURELY_SCRIPT.test(`${runner}${run} ${name}`) || UNSURE_ARGUMENTS.test(rest))
    return undefined;
  // To make and just, `run` is a target like any other.
  const isTarget = run && /^(?:make|just)$/.test(runner);
  return { written, runner, name: isTarget ? 'run' : name, isFiltered: Boolean(filter) };
}

/** The files in which a runner looks for scripts, in some folders. */
export function taskFilesIn(folders: string[], runner: string, { tree }: Harness): string[] {
  const names = RUNNERS[runner]?.files ?? ['package.json'];
  const paths = uniq(folders).flatMap((folder) => names.map((it) => posix.join(folder, it)));
  return paths.filter((it) => tree.has(it));
}

/** False only if it is certain that the file does not define the script. */
export function mayDefine(file: string, { runner, name }: ScriptCall, harness: Harness): boolean {
  const [text, known] = [harness.configs.get(file), RUNNERS[runner]];
  if (text === undefined) return true;
  if (runner === 'mise' && [...harness.tree].some((it) => MISE_TASK_FILE.test(it))) return true;
  if (known) return hasLine(text, `${known.defines}|${known.mayDefine}`, name);
  const errors: ParseError[] = [];
  parse(text.replace(/^\uFEFF/, ''), errors);
  return errors.length > 0 || hasScript(text, name);
}

function hasLine(text = '', pattern: string, name: string): boolean {
  return new RegExp(pattern.replaceAll('NAME', escapeRegExp(name)), 'm').test(text);
}

function hasScript(manifest = '', name: string): boolean {
  return Object.hasOwn(Object(Object(parse(manifest)).scripts), name);
}
