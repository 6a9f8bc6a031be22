import { posix } from 'node:path';
import { InputError, orInputError } from '../base/input-error.ts';
import { without } from '../base/lists.ts';
import { plural } from '../base/text.ts';
import { type Dismissal, DISMISSED_PATH, parseDismissed } from './dismissed.ts';
import { outline } from './outline.ts';
import { type ParsedSettings, parseRepositorySettings, SETTINGS_PATH } from './settings.ts';
import { GUARD_PATH, HOOK_FILES, RULES_PATH } from './wiring.ts';

/** A repository's instruction files, and the names of all its files. */
export type Harness = {
  /** By real path: a symbolic link is in `links`, and its target is here. */
  files: Map<string, string>;
  links: Map<string, string>;
  /** The agents' hooks, our rules, and the files that define the repository's commands. */
  configs: Map<string, string>;
  tree: Set<string>;
  dismissed: Dismissal[];
  /** For each file that is there and could not be read, a sentence that names it and the cause. */
  unreadable: string[];
} & ParsedSettings &
  Pick<FileSource, 'versionsOf' | 'movesOf' | 'guard' | 'isTreePartial'>;

export type Move = { from: string; to: string };

export type Version = { at: string; read: () => Promise<string | undefined> };

/** A checkout or a commit on GitHub. */
export type FileSource = {
  entries: { path: string; isLink: boolean }[];
  /** GitHub cuts the listing of a very large repository short. */
  isTreePartial?: boolean;
  /** Looks up a file that a partial listing lacks. */
  find?: (path: string) => Promise<{ isLink: boolean } | undefined>;
  /** A file's text or a link's target. Throws an `InputError` if it is not UTF-8 or is far too large. */
  read: (path: string) => Promise<string | undefined>;
  /** Told of files before they are read, so that it can fetch many at once. */
  willRead?: (paths: string[]) => void;
  /** The files that were moved by the last commit that touched a path. */
  movesOf?: (path: string) => Promise<Move[]>;
  /** The commits that changed a file, newest first. */
  versionsOf: (path: string) => Promise<Version[]>;
  /** The guard that a first hook would bring. */
  guard: string;
  /** The settings of a repository that has none of its own. */
  inheritSettings?: () => Promise<ParsedSettings>;
};

export const MAX_INSTRUCTION_BYTES = 256 * 1024;
// Real files run to a thousand.
const MAX_LINES = 10_000;
const MAX_FILES = 100;
const MAX_PACKAGE_FILES = 300;

export const SETTINGS_PATHS = [SETTINGS_PATH, SETTINGS_PATH.replace('.yml', '.yaml')];
const ALWAYS_LOADED = [
  'AGENTS.md',
  'AGENTS.override.md',
  'CLAUDE.md',
  '.claude/CLAUDE.md',
  'GEMINI.md',
  '.github/copilot-instructions.md',
];

export const GIT_HOOK_FILES = [
  '.husky/pre-commit',
  '.husky/pre-push',
  '.githooks/pre-commit',
  '.pre-commit-config.yaml',
  'lefthook.yml',
];
export const TASK_FILES = [
  'package.json',
  'Makefile',
  'justfile',
  'Justfile',
  'mise.toml',
  '.mise.toml',
];
/** These declare the tools that a hook may run. */
const TOOL_FILES = [
  'pyproject.toml',
  'Gemfile',
  'composer.json',
  'Taskfile.yml',
  'deno.json',
  'tox.ini',
];
export const WORKFLOW = /^\.github\/workflows\/[^/]+\.ya?ml$/;
const MAX_WORKFLOWS = 8;
export const CODEX_CONFIG = '.codex/config.toml';
const CONFIG_FILES = [
  CODEX_CONFIG,
  ...HOOK_FILES,
  ...TASK_FILES,
  ...TOOL_FILES,
  ...GIT_HOOK_FILES,
  '.gitignore',
  GUARD_PATH,
];
const INSTRUCTION_FILE = /(?:^|\/)(?:AGENTS(?:\.override)?|CLAUDE|GEMINI)\.md$/;
const AGENT_FOLDER =
  /^\.(?:claude|agents|codex|cursor|gemini|opencode|github)\/(?:copilot-instructions\.md$|(?:agents?|commands?|prompts|rules|instructions)\/.*\.mdc?$|skills\/.*\/SKILL\.md$)/;
// "This file is generated from docs/agents.md", but not the rule "Do not edit generated files"
const GENERATED =
  /^\W*(?:\w+\W+){0,4}?(?:this (?:file|document) (?:is|was) (?:\w+ )?)(?:auto-?)?generated|^\s*(?:<!--|>|\[\/\/\]).*(?:(?<!not edit )generated (?:from|by|file\b)|auto-?generated|DO NOT EDIT(?! [a-z`]))/i;
// A tool that joins several files into one names each before its text.
const SOURCE_NOTE = /^<!--\s*(?:source|from):?\s+([\w./-]+\.mdc?)\s*-->/gim;
/** `@docs/règles.md` or `@my\ notes.txt`, without the punctuation after it. */
const IMPORT = /(?<![^\s(*_])@((?:\\ |\S)*[\p{L}\p{N}])/gu;
const SOMEONE_ELSES = /(?:^|\/)(?:node_modules|vendor|fixtures|testdata|examples?)\//;

/** Reads the instruction files, and whatever they link to or import. */
export async function loadHarness(source: FileSource): Promise<Harness> {
  const { entries, versionsOf, movesOf, guard, isTreePartial } = source;
  const tree = new Set(entries.map(({ path }) => path));
  const linkPaths = new Set(entries.filter(({ isLink }) => isLink).map(({ path }) => path));
  const faults = new Map<string, string>();
  async function read(path: string): Promise<string | undefined> {
    const text = await textAt(path, source);
    if (!(text instanceof InputError)) return text;
    faults.set(path, `${path}: ${text.message}`);
    return undefined;
  }
  async function isThere(path: string): Promise<boolean> {
    const found = !tree.has(path) && (await source.find?.(path));
    if (found) tree.add(path);
    if (found && found.isLink) linkPaths.add(path);
    return tree.has(path);
  }

  const parsed = await settingsOf(source, tree);
  const [files, links, configs] = [
    new Map<string, string>(),
    new Map<string, string>(),
    new Map<string, string>(),
  ];
  const wanted = new Set([...tree].filter(isInstructionFile).sort(byDepth).slice(0, MAX_FILES));
  const { targetFile } = parsed.settings;
  const fallbacks = tree.has(CODEX_CONFIG) ? codexFallbacksIn(await read(CODEX_CONFIG)) : [];
  for (const path of [targetFile ?? [], fallbacks].flat())
    if (await isThere(path)) wanted.add(path);
  const ofPackages = [...tree].filter(
    (it) => [...TASK_FILES, '.gitignore'].includes(posix.basename(it)) && !SOMEONE_ELSES.test(it),
  );
  const configPaths = new Set([
    ...CONFIG_FILES,
    ...workflowsIn(tree),
    ...ofPackages.sort(byDepth).slice(0, MAX_PACKAGE_FILES),
  ]);
  source.willRead?.([...wanted, ...configPaths]);
  // A set's iterator also visits what is added on the way.
  for (const path of wanted) {
    const text = await read(path);
    if (text === undefined) continue;
    const target = linkPaths.has(path) ? resolveFrom(path, text) : undefined;
    if (target) links.set(path, target);
    else files.set(path, text);
    const named = target
      ? [target]
      : [...importsOf(path, text), ...(generatedFrom(path, text) ?? [])];
    for (const next of named)
      if (wanted.size < 2 * MAX_FILES && (await isThere(next))) wanted.add(next);
    source.willRead?.(named.filter((it) => wanted.has(it)));
  }
  for (const path of configPaths) {
    const text = tree.has(path) && !linkPaths.has(path) ? await read(path) : undefined;
    if (text !== undefined) configs.set(path, text);
  }

  const listed = (await isThere(DISMISSED_PATH)) ? await read(DISMISSED_PATH) : undefined;
  const dismissed = listed === undefined ? [] : orInputError(() => parseDismissed(listed));
  if (dismissed instanceof InputError)
    faults.set(DISMISSED_PATH, `${DISMISSED_PATH}: ${dismissed.message}`);

  // Without one of these, any change could overwrite or contradict what is there.
  const vital = [...ALWAYS_LOADED, RULES_PATH, DISMISSED_PATH, targetFile ?? ''].flatMap((it) => [
    it,
    links.get(it) ?? it,
  ]);
  const settingsFault = parsed.settingsFault ?? vital.map((it) => faults.get(it)).find(Boolean);
  // An imported picture, or a package's manifest, is nothing that we would edit or enforce.
  const unreadable = [...faults].flatMap(([path, fault]) =>
    fault !== settingsFault && (isProse(path) || HOOK_FILES.includes(path)) ? fault : [],
  );
  return {
    files,
    links,
    configs,
    tree,
    dismissed: dismissed instanceof InputError ? [] : dismissed,
    unreadable,
    isTreePartial,
    versionsOf,
    movesOf,
    guard,
    ...parsed,
    settingsFault,
  };
}

async function textAt(
  path: string,
  { read }: FileSource,
): Promise<string | InputError | undefined> {
  try {
    const text = await read(path);
    const isTooLong = text && text.split('\n').length > MAX_LINES;
    return isTooLong ? new InputError(`It has more than ${plural(MAX_LINES, 'line')}.`) : text;
  } catch (error) {
    if (error instanceof InputError) return error;
    throw error;
  }
}

async function settingsOf(source: FileSource, tree: Set<string>): Promise<ParsedSettings> {
  const [path, other] = SETTINGS_PATHS.filter((it) => tree.has(it));
  if (!path) return source.inheritSettings?.() ?? parseRepositorySettings();
  const text = other
    ? new InputError(`${other} is there too. Keep one.`)
    : await textAt(path, source);
  return text instanceof InputError
    ? { ...parseRepositorySettings(), settingsFault: `${path}: ${text.message}` }
    : parseRepositorySettings(text, path);
}

/** Whether a change to this file changes the harness. */
export function isPartOf({ files }: Pick<Harness, 'files'>, path: string): boolean {
  return (
    files.has(path) ||
    isInstructionFile(path) ||
    [...SETTINGS_PATHS, DISMISSED_PATH, GUARD_PATH, ...HOOK_FILES].includes(path)
  );
}

/** The file that a path leads to, if the harness has it. */
export function realPath({ files, links }: Harness, path: string): string | undefined {
  let current: string | undefined = path;
  for (let hops = 0; current !== undefined && hops <= links.size; hops++) {
    if (files.has(current)) return current;
    current = links.get(current);
  }
  return undefined;
}

export function textsAt(paths: string[], { files }: Harness): Map<string, string> {
  return new Map(paths.map((path) => [path, files.get(path) ?? '']));
}

/** Whether the repository has such a file or folder. */
export function hasPath(path: string, { tree }: Harness): boolean {
  const folder = path.replace(/\/?$/, '/');
  return tree.has(path) || [...tree].some((other) => other.startsWith(folder));
}

/** The files that `@path/to/file` may pull in. Agents skip an import that stands in code. */
export function importsOf(path: string, text: string): string[] {
  if (!/(?<!\S)@\S/.test(text) || !isProse(path)) return [];
  return outline(text)
    .filter(({ kind }) => kind !== 'code')
    .flatMap((line) => [...line.text.replace(/(`+).*?\1/g, '').matchAll(IMPORT)])
    .map(([, target = '']) => resolveFrom(path, target.replaceAll('\\ ', ' ')));
}

/** Whether a file holds sentences. An imported `package.json` is loaded too, and is never edited. */
export function isProse(path: string): boolean {
  return (
    /^(?:\.(?:md[cx]?|markdown|txt|rst))?$/i.test(posix.extname(path)) &&
    !/(?:^|\/)(?:\.env|\w+file)$/.test(path)
  );
}

/** If a file opens by saying that all of it is generated: the paths that its source may have. */
export function generatedFrom(path: string, text = ''): string[] | undefined {
  const notice = outline(text)
    .slice(0, 6)
    .filter(({ generatedBlock }) => !generatedBlock)
    .find((line) => GENERATED.test(line.text));
  const isJoined = text.trimStart().search(SOURCE_NOTE) === 0;
  if (!notice && !isJoined) return undefined;
  const named = [
    ...(notice?.text.match(/[\w./-]+\.mdc?\b[\w.]*(?<!\.)/g) ?? []),
    ...[...text.matchAll(SOURCE_NOTE)].map(([, source = '']) => source),
  ];
  return named.flatMap((it) => without([posix.normalize(it), resolveFrom(path, it)], [path]));
}

/** Those that are named like checks first. */
function workflowsIn(tree: Set<string>): string[] {
  const rank = (path: string): number =>
    Number(!/ci|test|lint|check|build|pr\b/i.test(posix.basename(path)));
  const all = [...tree].filter((it) => WORKFLOW.test(it));
  return all
    .sort()
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MAX_WORKFLOWS);
}

/** The files that Codex is told to load where there is no AGENTS.md. */
export function codexFallbacksIn(config = ''): string[] {
  const [, list = ''] = /^\s*project_doc_fallback_filenames\s*=\s*\[([^\]]*)/m.exec(config) ?? [];
  return list.replace(/#.*/g, '').match(/(?<=["'])[\w.-]+(?=["'])/g) ?? [];
}

function isInstructionFile(path: string): boolean {
  return AGENT_FOLDER.test(path) || (INSTRUCTION_FILE.test(path) && !SOMEONE_ELSES.test(path));
}

function resolveFrom(path: string, target: string): string {
  return posix.isAbsolute(target) ? target : posix.join(posix.dirname(path), target);
}

function byDepth(a: string, b: string): number {
  return a.split('/').length - b.split('/').length;
}
