import { posix } from 'node:path';
import { InputError, orInputError } from '../base/input-error.ts';
import { plural } from '../base/text.ts';
import { DISMISSED_PATH, parseDismissed } from './dismissed.ts';
import {
  CODEX_CONFIG,
  codexFallbacksIn,
  type FileSource,
  generatedFrom,
  GIT_HOOK_FILES,
  type Harness,
  importsOf,
  isInstructionFile,
  isProse,
  resolveFrom,
  SETTINGS_PATHS,
  SOMEONE_ELSES,
  TASK_FILES,
  WORKFLOW,
} from './harness.ts';
import { type ParsedSettings, parseRepositorySettings } from './settings.ts';
import { GUARD_PATH, HOOK_FILES, RULES_PATH } from './wiring.ts';

// Real files run to a thousand.
const MAX_LINES = 10_000;
const MAX_FILES = 100;
const MAX_PACKAGE_FILES = 300;
const MAX_WORKFLOWS = 8;

const ALWAYS_LOADED = [
  'AGENTS.md',
  'AGENTS.override.md',
  'CLAUDE.md',
  '.claude/CLAUDE.md',
  'GEMINI.md',
  '.github/copilot-instructions.md',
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
const CONFIG_FILES = [
  CODEX_CONFIG,
  ...HOOK_FILES,
  ...TASK_FILES,
  ...TOOL_FILES,
  ...GIT_HOOK_FILES,
  '.gitignore',
  GUARD_PATH,
];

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

function byDepth(a: string, b: string): number {
  return a.split('/').length - b.split('/').length;
}
