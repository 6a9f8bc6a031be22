import { posix } from 'node:path';
import { difference, uniq } from 'es-toolkit';
import { groupBy, remembering } from '../base/lists.ts';
import type { Dismissal } from './dismissed.ts';
import { type Line, outline } from './outline.ts';
import { type ParsedSettings, SETTINGS_PATH } from './settings.ts';
import { GUARD_PATH, HOOK_FILES } from './wiring.ts';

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

/** Some files' texts, by path. */
export type Texts = Map<string, string>;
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

const LONGEST_LINE = 2000;

export const DISMISSED_PATH = '.harnessmith/dismissed.json';

export const SETTINGS_PATHS = [SETTINGS_PATH, SETTINGS_PATH.replace('.yml', '.yaml')];
export const GIT_HOOK_FILES = [
  '.husky/pre-commit',
  '.husky/pre-push',
  '.githooks/pre-commit',
  '.pre-commit-config.yaml',
  'lefthook.yml',
];
export const WORKFLOW = /^\.github\/workflows\/[^/]+\.ya?ml$/;
const INSTRUCTION_FILE = /(?:^|\/)(?:AGENTS(?:\.override)?|CLAUDE|GEMINI)\.md$/;
const AGENT_FOLDER =
  /^\.(?:claude|agents|codex|cursor|gemini|opencode|github)\/(?:copilot-instructions\.md$|(?:agents?|commands?|prompts|rules|instructions|on-demand)\/.*\.mdc?$|skills\/.*\/SKILL\.md$)/;
// "This file is generated from docs/agents.md", but not the rule "Do not edit generated files"
const GENERATED =
  /^\W*(?:\w+\W+){0,4}?(?:this (?:file|document) (?:is|was) (?:\w+ )?)(?:auto-?)?generated|^\s*(?:<!--|>|\[\/\/\]).*(?:(?<!not edit )generated (?:from|by|file\b)|auto-?generated|DO NOT EDIT(?! [a-z`]))/i;
// A tool that joins several files into one names each before its text.
const SOURCE_NOTE = /^<!--\s*(?:source|from):?\s+([\w./-]+\.mdc?)\s*-->/gim;
/** `@docs/règles.md` or `@my\ notes.txt`, without the punctuation after it. */
const IMPORT = /(?<![^\s(*_])@((?:\\ |\S)*[\p{L}\p{N}])/gu;
export const SOMEONE_ELSES = /(?:^|\/)(?:node_modules|vendor|fixtures|testdata|examples?)\//;

/** Whether a change to this file changes the harness. */
export function isPartOf({ files }: Pick<Harness, 'files'>, path: string): boolean {
  const configs = [...SETTINGS_PATHS, DISMISSED_PATH, GUARD_PATH, ...HOOK_FILES];
  return files.has(path) || isInstructionFile(path) || configs.includes(path);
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

export function textsAt(paths: string[], { files }: Harness): Texts {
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
  const isCode = /(?:^|\/)(?:\.env|\w+file)$/.test(path);
  return !isCode && /^(?:\.(?:md[cx]?|markdown|txt|rst))?$/i.test(posix.extname(path));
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
  return named.flatMap((it) => difference([posix.normalize(it), resolveFrom(path, it)], [path]));
}

export function isInstructionFile(path: string): boolean {
  return AGENT_FOLDER.test(path) || (INSTRUCTION_FILE.test(path) && !SOMEONE_ELSES.test(path));
}

export function resolveFrom(path: string, target: string): string {
  return posix.isAbsolute(target) ? target : posix.join(posix.dirname(path), target);
}

/** A line of an instruction file. */
export type Place = { path: string; line: Line };

export function placeOf({ path, line }: Place): string {
  return `${path}:${line.number}`;
}

/** The lines of some instruction files that an agent takes as instructions. */
export function linesIn(files: Texts, kinds: Line['kind'][] = ['prose', 'code']): Place[] {
  return [...files]
    .filter(([path]) => isProse(path))
    .flatMap(([path, text]) =>
      outline(text)
        .filter(({ kind }) => kinds.includes(kind))
        .filter(({ text }) => text.trim() && text.length <= LONGEST_LINE)
        .map((line) => ({ path, line })),
    );
}

/** A folder with one of these files is a package of its own, with its own commands. */
const MANIFEST =
  /\/(?:package\.json|Cargo\.toml|go\.mod|pyproject\.toml|pom\.xml|Gemfile|composer\.json|mix\.exs|pubspec\.yaml|Makefile|[Jj]ustfile|build\.gradle\S*|[^/]+\.(?:csproj|lock))$/;

/** `byName` has files and folders by their last name. */
type Layout = { folders: Set<string>; packages: Set<string>; byName: Map<string, string[]> };

export const layoutOf = remembering((tree: Set<string>): Layout => {
  const parents = uniq([...tree].map((it) => posix.dirname(it)));
  const folders = new Set(parents.flatMap(upFrom));
  const manifests = [...tree].filter((it) => MANIFEST.test(it));
  return {
    folders,
    packages: new Set(['.', ...manifests.map((it) => posix.dirname(it))]),
    byName: groupBy([...tree, ...folders], (it) => posix.basename(it)),
  };
});

/** `a/b`, `a` and `.` */
export function upFrom(folder: string): string[] {
  const parent = posix.dirname(folder);
  return parent === folder ? [folder] : [folder, ...upFrom(parent)];
}

export function packageOf(folder: string, { tree }: Harness): string {
  return upFrom(folder).find((it) => layoutOf(tree).packages.has(it)) ?? '.';
}

export function isInside(path: string, folder: string): boolean {
  return folder === '.' || `${path}/`.startsWith(`${folder}/`);
}

/** The folders that a text in `home` names: "in `web`", "cd web", "apps/web/". Last named first. */
export function foldersNamedIn(text: string, home: string, { tree }: Harness): string[] {
  const { folders, packages, byName } = layoutOf(tree);
  const words = text.matchAll(/(`|\bcd |\b(?:in|from|under|inside) (?:the )?)?([\w.@/-]*[\w/])/gi);
  return [...words].reverse().flatMap(([, marker, word = '']) => {
    if (marker && /^root$/.test(word)) return '.';
    if (!(marker || word.includes('/')) || word.startsWith('/')) return [];
    const name = word.replace(/\/$/, '');
    const found = upFrom(home)
      .map((base) => posix.join(base, name))
      .find((it) => folders.has(it));
    return found ?? (byName.get(name) ?? []).filter((it) => packages.has(it));
  });
}
