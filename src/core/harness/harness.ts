import { posix } from 'node:path';
import { without } from '../base/lists.ts';
import { outline } from './outline.ts';
import { type ParsedSettings, parseRepositorySettings, SETTINGS_PATH } from './settings.ts';
import { GUARD_PATH, HOOK_FILES } from './wiring.ts';

/** A repository's instruction files, and the names of all its files. */
export type Harness = {
  /** By real path: a symbolic link is in `links`, and its target is here. */
  files: Map<string, string>;
  links: Map<string, string>;
  /** The agents' hooks, our rules, and the files that define the repository's commands. */
  configs: Map<string, string>;
  tree: Set<string>;
} & ParsedSettings &
  Pick<FileSource, 'versionsOf' | 'guard' | 'isTreePartial'>;

export type Version = { at: string; read: () => Promise<string | undefined> };

/** A checkout or a commit on GitHub. */
export type FileSource = {
  entries: { path: string; isLink: boolean }[];
  /** GitHub cuts the listing of a very large repository short. */
  isTreePartial?: boolean;
  /** A file's text or a link's target. Nothing for a file that is not UTF-8 or is far too large. */
  read: (path: string) => Promise<string | undefined>;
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

export const GIT_HOOK_FILES = [
  '.husky/pre-commit',
  '.husky/pre-push',
  '.githooks/pre-commit',
  '.pre-commit-config.yaml',
  'lefthook.yml',
];
const TASK_FILES = ['package.json', 'Makefile', 'justfile', 'Justfile', 'mise.toml', '.mise.toml'];
const CONFIG_FILES = [...HOOK_FILES, ...TASK_FILES, ...GIT_HOOK_FILES, '.gitignore', GUARD_PATH];
const INSTRUCTION_FILE = /(?:^|\/)(?:AGENTS(?:\.override)?|CLAUDE|GEMINI)\.md$/;
const AGENT_FOLDER =
  /^\.(?:claude|agents|codex|cursor|gemini|opencode|github)\/(?:copilot-instructions\.md$|(?:agents?|commands?|rules|instructions)\/.*\.mdc?$|skills\/.*\/SKILL\.md$)/;
// "This file is generated from docs/agents.md", but not the rule "Do not edit generated files"
const GENERATED =
  /^\W*(?:\w+\W+){0,4}?(?:this (?:file|document) (?:is|was) (?:\w+ )?)(?:auto-?)?generated|^\s*(?:<!--|>|\[\/\/\]).*(?:(?<!not edit )generated (?:from|by|file\b)|auto-?generated|DO NOT EDIT(?! [a-z`]))/i;
const SOMEONE_ELSES = /(?:^|\/)(?:node_modules|vendor|fixtures|testdata|examples?)\//;

/** Reads the instruction files, and whatever they link to or import. */
export async function loadHarness(source: FileSource): Promise<Harness> {
  const { entries, read, versionsOf, guard, isTreePartial } = source;
  const tree = new Set(entries.map(({ path }) => path));
  const linkPaths = new Set(entries.filter(({ isLink }) => isLink).map(({ path }) => path));
  const harness: Harness = {
    files: new Map(),
    links: new Map(),
    configs: new Map(),
    tree,
    isTreePartial,
    versionsOf,
    guard,
    ...(await settingsOf(source, tree)),
  };
  const wanted = new Set([...tree].filter(isInstructionFile).sort(byDepth).slice(0, MAX_FILES));
  const { targetFile } = harness.settings;
  if (targetFile && tree.has(targetFile)) wanted.add(targetFile);

  // A set's iterator also visits what is added on the way.
  for (const path of wanted) {
    const text = await read(path);
    if (text === undefined || text.split('\n').length > MAX_LINES) continue;
    const target = linkPaths.has(path) ? resolveFrom(path, text) : undefined;
    if (target) harness.links.set(path, target);
    else harness.files.set(path, text);
    const named = target
      ? [target]
      : [...importsOf(path, text), ...(generatedFrom(path, text) ?? [])];
    for (const next of named) if (tree.has(next) && wanted.size < 2 * MAX_FILES) wanted.add(next);
  }
  for (const path of CONFIG_FILES.filter((it) => tree.has(it) && !linkPaths.has(it))) {
    const text = await read(path);
    if (text !== undefined) harness.configs.set(path, text);
  }
  return harness;
}

async function settingsOf(source: FileSource, tree: Set<string>): Promise<ParsedSettings> {
  if (!tree.has(SETTINGS_PATH)) return source.inheritSettings?.() ?? parseRepositorySettings();
  const text = await source.read(SETTINGS_PATH);
  if (text !== undefined) return parseRepositorySettings(text);
  return { ...parseRepositorySettings(), settingsFault: `${SETTINGS_PATH}: It is not UTF-8 text.` };
}

/** Whether a change to this file changes the harness. */
export function isPartOf({ files }: Pick<Harness, 'files'>, path: string): boolean {
  return (
    files.has(path) ||
    isInstructionFile(path) ||
    [SETTINGS_PATH, GUARD_PATH, ...HOOK_FILES].includes(path)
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

/** The files that `@path/to/file.md` pulls in. */
export function importsOf(path: string, text: string): string[] {
  const imports = text.matchAll(/@(?<!\S@)([\w./-]+\.md)\b/g);
  return [...imports].map(([, target = '']) => resolveFrom(path, target));
}

/** If a file opens by saying that all of it is generated: the paths that its source may have. */
export function generatedFrom(path: string, text = ''): string[] | undefined {
  const notice = outline(text)
    .slice(0, 6)
    .filter(({ generatedBlock }) => !generatedBlock)
    .find((line) => GENERATED.test(line.text));
  if (!notice) return undefined;
  const named: string[] = notice.text.match(/[\w./-]+\.mdc?\b[\w.]*(?<!\.)/g) ?? [];
  return named.flatMap((it) => without([posix.normalize(it), resolveFrom(path, it)], [path]));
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
