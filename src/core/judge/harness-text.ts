import { posix } from 'node:path';
import { difference, uniq } from 'es-toolkit';
import { isRecord, parseJson } from '../base/json.ts';
import { sentences } from '../base/layout.ts';
import { clip, oneLine, plural } from '../base/text.ts';
import { generatedFrom, GIT_HOOK_FILES, realPath, WORKFLOW } from '../harness/harness.ts';
import { TASK_FILES } from '../harness/scripts.ts';
import { linesAddedSince } from '../harness/line-age.ts';
import { copiesOf, filesLoadedBy, LOADED_NAMES, pointedToBy } from '../harness/loading.ts';
import { wayBackFrom } from '../harness/move.ts';
import { outline } from '../harness/outline.ts';
import { HOOK_FILES } from '../harness/wiring.ts';
import { tagged } from '../model.ts';
import type { WorkRecord } from '../record/record.ts';
import { redact } from '../sessions/redact.ts';
import { AGENT_NAMES, type Format } from '../sessions/session.ts';
import { isProjectCheck } from '../shell/roles.ts';
import { splitCommand } from '../shell/segments.ts';
import type { Grounds } from './grounds.ts';

// What the editor is shown of the harness.

const ROOM = { instructions: 90_000, tasks: 5000, config: 1500, unloaded: 30_000 };
const SHOWN = { files: 60, locks: 10, checks: 20 };
const LOCK_FILE = /(?:[.-]lock(?:\.\w+|b)?|\bgo\.sum)$/;
/** A target of a Makefile or a justfile, or mise's `[tasks.NAME]`. */
const TASK_NAME = /^[a-z][\w./-]*(?=[^\n=]*:(?!=))|(?<=^\[tasks\.).*(?=\])/gim;
const WAS_MOVED = "was once always loaded. Code moves it back if a mistake's saidAt is in it";

/** Who loads what, the repository's tasks, hooks and checks, and the files that are always loaded. */
export async function harnessAsText(grounds: Grounds): Promise<string> {
  const { record, harness } = grounds;
  const { files, links, configs, tree, settings } = harness;
  const whole = shownWhole(grounds);
  const others = [...files.keys()].filter((it) => !whole.includes(it) && files.get(it)?.trim());
  const top = uniq([...tree].map((it) => it.replace(/\/.*/, '/'))).sort();
  const [locks, checks] = [[...tree].filter((it) => LOCK_FILE.test(it)), checksOf(configs)];
  const loadedBy = (it: Format): string => some(filesLoadedBy(it, harness), SHOWN.files);
  const facts = [
    ...agentsOf(record).map((it) => `${AGENT_NAMES[it]} always loads: ${loadedBy(it)}`),
    ...[...links].slice(0, SHOWN.files).map(([path, target]) => `${path} is a link to ${target}`),
    `Loaded only on demand, or in their folder: ${some(others, SHOWN.files)}`,
    ...others.filter((it) => wayBackFrom(it, harness)).map((it) => `${it} ${WAS_MOVED}`),
    `In the root: ${some(top, SHOWN.files * 2)}`,
    `Lock files: ${some(locks, SHOWN.locks)}`,
    `Tasks: ${clip(tasksOf(configs).join('\n  '), ROOM.tasks) || 'none'}`,
    ...(checks.length > 0 ? [`CI runs, among others: ${some(checks, SHOWN.checks)}`] : []),
    ...[...HOOK_FILES, ...GIT_HOOK_FILES, '.gitignore'].flatMap((path) => {
      const text = oneLine(configs.get(path) ?? '');
      return text.length > 2 ? `${path}: ${clip(text, ROOM.config)}` : [];
    }),
    `The settings allow these kinds of change: ${difference(settings.changes, ['move']).join(', ')}`,
  ];
  const texts = whole.map((path, index) => fileAsText(path, whole.slice(0, index), grounds));
  const all = (await Promise.all(texts)).join('\n') || 'There is no instruction file yet.';
  const cut = all.length > ROOM.instructions ? '\n(The rest is cut.)' : '';
  return tagged('harness', redact([...facts, clip(all, ROOM.instructions) + cut].join('\n')));
}

/** With line numbers. Of a file that mostly repeats those `above` it, only the lines that differ. */
async function fileAsText(path: string, above: string[], grounds: Grounds): Promise<string> {
  const { record, harness } = grounds;
  const { files } = harness;
  const twin = copiesOf(path, harness).find((it) => above.includes(it));
  if (twin) return `=== ${path}: a copy of ${twin}, which code keeps alike`;
  const earlier = new Set(above.flatMap((it) => files.get(it)?.split(/\r?\n/) ?? []));
  const all = outline(files.get(path) ?? '').filter(({ text }) => text.trim());
  const own = all.filter(({ text }) => !earlier.has(text));
  const isEcho = own.length < all.length / 5;
  const added = await linesAddedSince(path, record.roots[0]?.startedAt ?? '', harness);
  const lines = (isEcho ? own : all).map(({ number, text, isLocked }) => {
    const day = added.get(text.trim());
    return `${number}${isLocked ? ' (locked)' : ''}${day ? ` (added ${day})` : ''}| ${text}`;
  });
  const title = sentences(
    `=== ${path}`,
    generatedFrom(path, files.get(path)) && '(generated: code moves an edit to its source)',
    isEcho && '(it has nearly the same lines as a file above, and these differ)',
  );
  return [title, ...lines].join('\n');
}

function agentsOf({ roots }: WorkRecord): Format[] {
  return roots.length > 0 ? uniq(roots.map(({ format }) => format)).sort() : ['text'];
}

/** The files that these agents always load, and a short one for other agents, which may say it already. */
export function shownWhole({ record, harness }: Grounds): string[] {
  const loaded = agentsOf(record).flatMap((it) => filesLoadedBy(it, harness));
  const others = LOADED_NAMES.flatMap((it) => realPath(harness, it) ?? []).filter((it) => {
    const { length } = harness.files.get(it)?.trim() ?? '';
    return length > 0 && length <= ROOM.unloaded;
  });
  return uniq([...loaded.flatMap((it) => [it, pointedToBy(it, harness) ?? it]), ...others]);
}

function some(names: string[], count: number): string {
  const more = names.length > count ? [plural(names.length - count, 'other')] : [];
  return [...names.slice(0, count), ...more].join(', ') || 'none';
}

/** The root's tasks with what they run, and the names of each package's. */
function tasksOf(configs: Map<string, string>): string[] {
  const files = [...configs].filter(([path]) => TASK_FILES.includes(posix.basename(path)));
  return files.flatMap(([path, text]) => {
    const file = path.endsWith('.json') ? parseJson(text) : undefined;
    const scripts = Object.entries(isRecord(file) && isRecord(file.scripts) ? file.scripts : {});
    const named = scripts.map(([it, run]) =>
      path.includes('/') ? it : `${it} (${clip(String(run), 120)})`,
    );
    const tasks = file ? named : (text.match(TASK_NAME) ?? []);
    return tasks.length > 0 ? `${path}: ${uniq(tasks).join(', ')}` : [];
  });
}

function checksOf(configs: Map<string, string>): string[] {
  const commands = [...configs]
    .flatMap(([path, text]) => (WORKFLOW.test(path) ? text.split('\n') : []))
    .map((it) => it.replace(/^[\s-]*(?:run: *)?/, ''))
    .filter((it) => /^[a-z.][\w./-]* /.test(it) && splitCommand(it).some(isProjectCheck));
  return uniq(commands).map((it) => `\`${clip(it, 100)}\``);
}
