import { posix } from 'node:path';
import { compact, uniq, uniqBy } from 'es-toolkit';
import { groupBy } from '../base/lists.ts';
import type { Addition, Amendment } from '../harness/edit.ts';
import { generatedFrom, type Harness, realPath, textsAt } from '../harness/harness.ts';
import * as loading from '../harness/loading.ts';
import { outline } from '../harness/outline.ts';
import { type Draft, tell } from '../ledger/weakness.ts';
import { folderOf } from '../record/calls.ts';
import { callsAmong, countSources, type Occurrence } from '../record/occurrence.ts';
import { AGENT_NAMES, type Format } from '../sessions/session.ts';
import { Refusal } from './limits.ts';

// Where the lines of a change go, so that the agents that erred load them and nothing undoes them.

type Part = Amendment | Addition;
type Placed = { parts: Part[]; warnings: string[] };

/** A draft's lines, each in the file that it belongs in and in that file's copies, with what a reviewer should know. */
export function placed(draft: Draft, occurrences: Occurrence[], harness: Harness): Placed {
  const given = [...(draft.amendments ?? []), ...additionsOf(draft, occurrences, harness)];
  const copies = given.flatMap((it) =>
    loading.copiesOf(it.path, harness).map((path) => ({ ...it, path })),
  );
  const all = [...given, ...copies];
  const paths = all.map(({ path }) => path);
  // Copies must take the line at the same place.
  const isForCodex = loading.filesLoadedBy('codex', harness).some((it) => paths.includes(it));
  const withinBytes = isForCodex ? loading.codexBytes(harness) : undefined;
  const parts = all
    .map((it) => (it.kind === 'add' ? { ...it, withinBytes } : it))
    .map((it) => inSource(it, draft, harness));
  const unreached = agentsBehind(occurrences)
    .filter((it) => !reaches(paths, it, harness))
    .map((it) => `${AGENT_NAMES[it]} made the mistake too, and does not load this file.`);
  return {
    parts: uniqBy(parts, (it) => `${it.path} ${it.kind === 'amend' && it.line}`),
    warnings: uniq([...all.flatMap((it) => warningsFor(it, harness)), ...unreached]),
  };
}

export function agentsBehind(occurrences: Occurrence[]): Format[] {
  return uniq(occurrences.map(({ session }) => session.format));
}

export function foldersIn(occurrences: Occurrence[]): string[] {
  return uniq(callsAmong(occurrences).map(({ call }) => folderOf(call)));
}

/** The agents whose mistake it is. One that erred only once beside others does not decide where a line goes. */
export function erringAgents(occurrences: Occurrence[]): Format[] {
  const byAgent = [...groupBy(occurrences, ({ session }) => session.format)];
  const habitual = byAgent.filter(([, own]) => countSources(own) > 1);
  return (habitual.length > 0 ? habitual : byAgent).map(([format]) => format).sort();
}

/** Whether an agent would load one of some files, which may be new. Any agent may be sent to a skill or a command. */
export function reaches(paths: string[], format: Format, harness: Harness): boolean {
  const files = new Map([...paths.map((it) => [it, ''] as const), ...harness.files]);
  const edited = { ...harness, files };
  return paths.some((path) => {
    const isOnDemand = !loading.LOADED_NAMES.some((name) => `/${path}`.endsWith(`/${name}`));
    if (isOnDemand || path === harness.settings.targetFile) return true;
    const loaded = filesLoaded(format, [posix.dirname(path)], edited);
    return loaded.some((it) => it === path || loading.pointedToBy(it, edited) === path);
  });
}

function filesLoaded(format: Format, folders: string[], harness: Harness): string[] {
  const nested = folders.flatMap((it) => loading.filesLoadedIn(it, format, harness));
  return [...loading.filesLoadedBy(format, harness), ...nested];
}

/** The instruction files that the agents that erred load, also in the folders where they did. */
export function filesAffecting(occurrences: Occurrence[], harness: Harness): Map<string, string> {
  const folders = foldersIn(occurrences);
  const loaded = agentsBehind(occurrences).flatMap((it) => filesLoaded(it, folders, harness));
  const paths = compact([subagentFile(occurrences, harness), ...loaded, targetOf(harness)]);
  const behind = paths.flatMap((it) =>
    compact([loading.pointedToBy(it, harness), generatedFrom(it, harness.files.get(it))]).flat(),
  );
  return textsAt([...paths, ...behind.filter((it) => harness.files.has(it))], harness);
}

/** The new line, in as many files as it takes to reach the agents that erred. */
function additionsOf({ addition }: Draft, occurrences: Occurrence[], harness: Harness): Part[] {
  if (!addition) return [];
  const { rule } = addition;
  const erring = erringAgents(occurrences);
  const named = addition.path && realPath(harness, addition.path);
  const isReached = named && erring.some((it) => reaches([named], it, harness));
  const fixed = targetOf(harness) ?? (isReached ? named : subagentFile(occurrences, harness));
  const formats = occurrences.map(({ session }) => session.format);
  const real = (path: string): string => loading.pointedToBy(path, harness) ?? path;
  const paths = [real(fixed || loading.fileForRule(formats[0] ? formats : ['text'], harness))];
  for (const it of erring)
    if (!reaches(paths, it, harness)) paths.push(real(loading.fileForRule([it], harness)));
  const openingOf = (path: string): string | undefined => loading.openingFor(path, harness);
  return paths.map((path) => ({ kind: 'add', path, rule, opening: openingOf(path) }));
}

function targetOf(harness: Harness): string | undefined {
  const { targetFile } = harness.settings;
  return targetFile && (realPath(harness, targetFile) ?? targetFile);
}

/** The definition of the one named subagent that all the evidence comes from. */
function subagentFile(occurrences: Occurrence[], harness: Harness): string | undefined {
  const [name, ...others] = uniq(occurrences.map(({ session }) => session.subagent));
  return name && others.length === 0 ? loading.definitionOf(name, harness) : undefined;
}

/** What is written to a generated file is lost at the generator's next run. */
function inSource(part: Part, { headline }: Draft, { files }: Harness): Part {
  const sources = generatedFrom(part.path, files.get(part.path));
  if (!sources) return part;
  for (const path of sources.filter((it) => files.has(it))) {
    if (part.kind === 'add') return { ...part, path };
    const line = outline(files.get(path) ?? '').find(({ text }) => text === part.before);
    if (line) return { ...part, path, line: line.number };
  }
  const fault = `edit ${part.path}, which is generated from a source that is not at hand`;
  const reason = `${part.path} is generated, so make this change in its source: ${headline}.`;
  throw new Refusal(fault, tell(reason));
}

function warningsFor(part: Part, { files }: Harness): string[] {
  const text = files.get(part.path);
  if (generatedFrom(part.path, text)) return [`Generate ${part.path} again after merging.`];
  const block = part.kind === 'amend' && outline(text ?? '')[part.line - 1]?.generatedBlock;
  if (!block) return [];
  return [`The line is inside the generated \`${block}\` block, so regenerating it may undo this.`];
}
