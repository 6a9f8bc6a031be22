import { posix } from 'node:path';
import { uniq } from 'es-toolkit';
import { InputError, orInputError } from '../base/input-error.ts';
import { plural } from '../base/text.ts';
import { parseDismissed } from './dismissed.ts';
import { DISMISSED_PATH, type FileSource, generatedFrom, GIT_HOOK_FILES } from './harness.ts';
import { type Harness, importsOf, isInstructionFile, isProse, resolveFrom } from './harness.ts';
import { SETTINGS_PATHS, SOMEONE_ELSES, WORKFLOW } from './harness.ts';
import { CODEX_CONFIG, codexFallbacksIn, LOADED_NAMES } from './loading.ts';
import { TASK_FILES } from './scripts.ts';
import { parseRepositorySettings, SETTINGS_PATH } from './settings.ts';
import { GUARD_PATH, HOOK_FILES, RULES_PATH } from './wiring.ts';

// Real files run to a thousand.
const MAX_LINES = 10_000;
const MAX_FILES = 100;
const MAX_PACKAGE_FILES = 300;
const MAX_WORKFLOWS = 8;

/** These declare the tools that a hook may run. */
const TOOL_FILES = 'pyproject.toml Gemfile composer.json Taskfile.yml deno.json tox.ini'.split(' ');

/** Reads the instruction files, and whatever they link to or import. */
export async function loadHarness(source: FileSource): Promise<Harness> {
  const { entries, versionsOf, movesOf, guard, isTreePartial } = source;
  const tree = new Set(entries.map(({ path }) => path));
  const linkPaths = new Set(entries.filter(({ isLink }) => isLink).map(({ path }) => path));
  const faults = new Map<string, string>();
  /** A file that cannot be used is noted, and the others are still read. */
  function note(path: string, error: unknown): undefined {
    if (!(error instanceof InputError)) throw error;
    faults.set(path, `${path}: ${error.message}`);
  }
  const read = (path: string): Promise<string | undefined> =>
    textAt(path, source).catch((error) => note(path, error));
  async function isThere(path: string): Promise<boolean> {
    const found = !tree.has(path) && (await source.find?.(path));
    if (found) tree.add(path);
    if (found && found.isLink) linkPaths.add(path);
    return tree.has(path);
  }

  const [own = SETTINGS_PATH, twin] = SETTINGS_PATHS.filter((it) => tree.has(it));
  if (twin) faults.set(own, `${own}: ${twin} is there too. Keep one.`);
  const parsed = tree.has(own)
    ? parseRepositorySettings(twin ? '' : await read(own), own)
    : ((await source.inheritSettings?.()) ?? parseRepositorySettings());
  const { targetFile = [] } = parsed.settings;
  const [files, links] = [new Map<string, string>(), new Map<string, string>()];
  const wanted = new Set([...tree].filter(isInstructionFile).sort(byDepth).slice(0, MAX_FILES));
  const fallbacks = tree.has(CODEX_CONFIG) ? codexFallbacksIn(await read(CODEX_CONFIG)) : [];
  for (const path of [targetFile, fallbacks].flat()) if (await isThere(path)) wanted.add(path);
  const configPaths = configsIn(tree);
  source.willRead?.([...wanted, ...configPaths]);
  // A set's iterator also visits what is added on the way.
  for (const path of wanted) {
    const text = await read(path);
    if (text === undefined) continue;
    const target = linkPaths.has(path) ? resolveFrom(path, text) : undefined;
    if (target) links.set(path, target);
    else files.set(path, text);
    const named = target ? [target] : importsOf(path, text).concat(generatedFrom(path, text) ?? []);
    for (const next of named)
      if (wanted.size < 2 * MAX_FILES && (await isThere(next))) wanted.add(next);
    source.willRead?.(named.filter((it) => wanted.has(it)));
  }
  const configs = new Map<string, string>();
  for (const path of configPaths) {
    const text = tree.has(path) && !linkPaths.has(path) ? await read(path) : undefined;
    if (text !== undefined) configs.set(path, text);
  }

  const listed = (await isThere(DISMISSED_PATH)) ? await read(DISMISSED_PATH) : undefined;
  const found = listed === undefined ? [] : orInputError(() => parseDismissed(listed));
  const dismissed = found instanceof InputError ? (note(DISMISSED_PATH, found) ?? []) : found;

  // Without one of these, any change could overwrite or contradict what is there.
  const vital = [own, LOADED_NAMES, RULES_PATH, DISMISSED_PATH, targetFile].flat();
  const vitalFaults = vital.map((it) => faults.get(it) ?? faults.get(links.get(it) ?? it));
  const settingsFault = parsed.settingsFault ?? vitalFaults.find(Boolean);
  // An imported picture, or a package's manifest, is nothing that we would edit or enforce.
  const unreadable = [...faults].flatMap(([path, fault]) =>
    fault !== settingsFault && (isProse(path) || HOOK_FILES.includes(path)) ? fault : [],
  );
  const contents = { files, links, configs, tree, dismissed, unreadable };
  return { ...contents, isTreePartial, versionsOf, movesOf, guard, ...parsed, settingsFault };
}

async function textAt(path: string, { read }: FileSource): Promise<string | undefined> {
  const text = await read(path);
  if (!text || text.split('\n').length <= MAX_LINES) return text;
  throw new InputError(`It has more than ${plural(MAX_LINES, 'line')}.`);
}

/** The files that `Harness.configs` may hold. Workflows that are named like checks come first. */
function configsIn(tree: Set<string>): string[] {
  const rank = (path: string): number =>
    Number(!/ci|test|lint|check|build|pr\b/i.test(posix.basename(path)));
  const workflows = [...tree].filter((it) => WORKFLOW.test(it)).sort();
  const ofPackages = [...tree].filter(
    (it) => [...TASK_FILES, '.gitignore'].includes(posix.basename(it)) && !SOMEONE_ELSES.test(it),
  );
  return uniq([
    ...[CODEX_CONFIG, HOOK_FILES, TASK_FILES, TOOL_FILES, GIT_HOOK_FILES].flat(),
    '.gitignore',
    GUARD_PATH,
    ...workflows.sort((a, b) => rank(a) - rank(b)).slice(0, MAX_WORKFLOWS),
    ...ofPackages.sort(byDepth).slice(0, MAX_PACKAGE_FILES),
  ]);
}

function byDepth(a: string, b: string): number {
  return a.split('/').length - b.split('/').length;
}
