import { posix } from 'node:path';
import { isString, maxBy, uniq } from 'es-toolkit';
import { parse } from 'jsonc-parser';
import { commonest } from '../base/lists.ts';
import type { Format, Session } from '../sessions/session.ts';
import { type Harness, importsOf, linesIn, realPath, textsAt, upFrom } from './harness.ts';
import { agentsWithFiles, WIRING } from './wiring.ts';

export const CODEX_CONFIG = '.codex/config.toml';

/** Codex reads no further into its instructions. */
export function codexBytes({ configs }: Harness): number {
  const set = /^\s*project_doc_max_bytes\s*=\s*([\d_]+)/m.exec(configs.get(CODEX_CONFIG) ?? '');
  return set?.[1] ? Number(set[1].replaceAll('_', '')) : 32 * 1024;
}

/** The files that Codex is told to load where there is no AGENTS.md. */
export function codexFallbacksIn(config = ''): string[] {
  const [, list = ''] = /^\s*project_doc_fallback_filenames\s*=\s*\[([^\]]*)/m.exec(config) ?? [];
  return list.replace(/#.*/g, '').match(/(?<=["'])[\w.-]+(?=["'])/g) ?? [];
}

/** One person's instructions for Claude Code. It is never read here. */
export const PERSONAL_FILE = 'CLAUDE.local.md';

const POINTER_LINES = 3;
const DEFINITION = /^\.\w+\/agents?\/(?:.*\/)?([^/]+?)(?:\.agent)?\.md$/;
const RULES_FOLDER = '.claude/rules/';
const INSTRUCTIONS_FOLDER = '.github/instructions/';

type Loading = {
  names: string[];
  loadsAll?: boolean;
  followsImports?: boolean;
  /** Folders whose files are all loaded, except those that name the paths they apply to. */
  folders?: string[];
  /** The files in a package's folder that it loads once it touches a file there. */
  nested?: string[];
};

/** An agent loads the first of `names` that exists, unless it loads them all. */
const LOADING: Record<Format, Loading> = {
  'claude-code': {
    names: ['CLAUDE.md', '.claude/CLAUDE.md', 'AGENTS.md', '.claude/AGENTS.md'],
    loadsAll: true,
    followsImports: true,
    folders: [RULES_FOLDER],
    nested: ['CLAUDE.md', 'AGENTS.md'],
  },
  codex: { names: ['AGENTS.override.md', 'AGENTS.md'] },
  copilot: {
    names: ['AGENTS.md', '.github/copilot-instructions.md', 'CLAUDE.md', 'GEMINI.md'],
    loadsAll: true,
    followsImports: true,
    folders: [RULES_FOLDER, INSTRUCTIONS_FOLDER],
    nested: ['AGENTS.md', 'CLAUDE.md', 'GEMINI.md'],
  },
  gemini: { names: ['GEMINI.md'], loadsAll: true, followsImports: true, nested: ['GEMINI.md'] },
  opencode: { names: ['AGENTS.md', 'CLAUDE.md'], nested: ['AGENTS.md', 'CLAUDE.md'] },
  pi: { names: ['AGENTS.md', 'CLAUDE.md'] },
  cursor: { names: ['AGENTS.md'] },
  // The agent is not known, so any file that is there may be the one.
  text: { names: ['AGENTS.md', 'CLAUDE.md'] },
};

export const LOADED_NAMES = uniq(Object.values(LOADING).flatMap(({ names }) => names));

/** The agents that ran the sessions. With no sessions, the agents that have files in the tree. */
export function agentsIn(sessions: Session[], { tree }: Harness): Format[] {
  const formats = uniq(sessions.map(({ format }) => format));
  return (formats.length > 0 ? formats : [...agentsWithFiles(tree), 'text' as const]).sort();
}

/** The files that an agent has in its context at the start of every session. */
export function filesLoadedBy(format: Format, harness: Harness): string[] {
  const { loadsAll, folders = [] } = LOADING[format];
  const main = present(namesFor(format, harness), harness).slice(0, loadsAll ? undefined : 1);
  const rules = [...harness.files]
    .filter(([path, text]) => folders.some((it) => path.startsWith(it)) && !isScoped(text))
    .map(([path]) => path);
  return withImports([...main, ...rules], format, harness);
}

/** The files that an agent loads once it touches a file in a folder, the nearest first. */
export function filesLoadedIn(folder: string, format: Format, harness: Harness): string[] {
  const names = unhidden(LOADING[format].nested ?? [], format, harness);
  const loadsAll = LOADING[format].loadsAll && format !== 'claude-code';
  const paths = upFrom(folder).flatMap((above) => {
    const own = above === '.' ? [] : names.map((it) => `${above}/${it}`);
    return present(own, harness).slice(0, loadsAll ? undefined : 1);
  });
  return withImports(paths, format, harness);
}

/** The files that some paths lead to. */
function present(paths: string[], harness: Harness): string[] {
  return paths.flatMap((it) => realPath(harness, it) ?? []);
}

function withImports(paths: string[], format: Format, harness: Harness): string[] {
  const loaded = new Set(paths);
  for (const path of LOADING[format].followsImports ? loaded : [])
    for (const it of present(importsOf(path, harness.files.get(path) ?? ''), harness))
      loaded.add(it);
  return [...loaded];
}

/** Whether a rule file's front matter narrows it to some paths, with `paths` or `applyTo`. */
function isScoped(text: string): boolean {
  const [, front = ''] = /^---\r?\n([^]*?\n)---/.exec(text.trimStart()) ?? [];
  return /^(?:paths|applyTo):(?! *["']?\*\*(?:\/\*)?["']?\s*$)/m.test(front);
}

/** What some agents have in their context at the start of every session. */
export function textsLoadedBy(formats: Format[], harness: Harness): Map<string, string> {
  const paths = formats.flatMap((format) => filesLoadedBy(format, harness));
  return textsAt(paths, harness);
}

/** Where a new rule reaches most of the given sessions. The file may not exist yet. */
export function fileForRule(formats: Format[], harness: Harness): string {
  const loaded = new Map(uniq(formats).map((format) => [format, filesLoadedBy(format, harness)]));
  const reach = (path: string): number =>
    formats.filter((it) => loaded.get(it)?.includes(path)).length;
  const firsts = [...loaded.values()]
    .flatMap((paths) => paths.slice(0, 1))
    .filter((it) => !it.startsWith(RULES_FOLDER) && !it.startsWith(INSTRUCTIONS_FOLDER));
  const best = maxBy([...present(['AGENTS.md'], harness), ...firsts], reach);
  if (best && reach(best) > 0) return best;
  const names = namesFor(commonest(formats) as Format, harness);
  return ['AGENTS.md', 'GEMINI.md', 'CLAUDE.md'].find((it) => names.includes(it)) ?? 'AGENTS.md';
}

/** What a file that is not there yet must open with, since some agents would then stop loading another. */
export function openingFor(path: string, harness: Harness): string | undefined {
  const has = (it: string): boolean => Boolean(realPath(harness, it));
  if (has(path)) return undefined;
  const imports = ['AGENTS.md', '.claude/AGENTS.md'].filter(has).map((it) => `@${it}`);
  if (path === 'CLAUDE.md') return imports.join('\n') || undefined;
  // OpenCode and pi fall back on CLAUDE.md, and so does Codex for anyone who has set it up to.
  return path === 'AGENTS.md' && has('CLAUDE.md')
    ? 'Read `CLAUDE.md` first, which applies to every agent.'
    : undefined;
}

/** Any file of its own in the root keeps Claude Code from every AGENTS.md. */
function unhidden(names: string[], format: Format, { tree }: Harness): string[] {
  const hasOwn = ['CLAUDE.md', '.claude/CLAUDE.md', PERSONAL_FILE].some((it) => tree.has(it));
  return format === 'claude-code' && hasOwn
    ? names.filter((it) => !it.endsWith('AGENTS.md'))
    : names;
}

function namesFor(format: Format, harness: Harness): string[] {
  const { configs } = harness;
  if (format === 'codex')
    return [...LOADING.codex.names, ...codexFallbacksIn(configs.get(CODEX_CONFIG))];
  const gemini = format === 'gemini' && parse(configs.get(WIRING.gemini.path) ?? '');
  const chosen = [gemini?.context?.fileName].flat().filter(isString);
  return chosen.length > 0 ? chosen : unhidden(LOADING[format].names, format, harness);
}

/** The file that defines a named subagent, such as `.claude/agents/reviewer.md`. */
export function definitionOf(subagent: string, harness: Harness): string | undefined {
  const path = [...harness.tree].find((it) => DEFINITION.exec(it)?.[1] === subagent);
  return path && realPath(harness, path);
}

/** The file that a short one sends its reader to, as "Read AGENTS.md before you start" does. */
export function pointedToBy(path: string, harness: Harness): string | undefined {
  const lines = linesIn(textsAt([path], harness));
  const named = lines[0]?.line.text.match(/[\w./-]*(?:AGENTS|CLAUDE|GEMINI|instructions)\.md/g);
  const near = (it: string): string => posix.join(posix.dirname(path), it);
  const targets = named?.map((it) => present([near(it), it], harness)[0]);
  return lines.length <= POINTER_LINES ? targets?.find((it) => it && it !== path) : undefined;
}

/** The files that are kept as copies of one: for another agent, with the same text, in the same package. */
export function copiesOf(path: string, { files }: Harness): string[] {
  const homeOf = (it: string): string => it.replace(/(?:^|\/)(?:\..*|[^/]*)$/, '');
  const text = files.get(path);
  return [...files.keys()].filter(
    (it) => it !== path && text?.trim() && files.get(it) === text && homeOf(it) === homeOf(path),
  );
}
