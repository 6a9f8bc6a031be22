import { posix } from 'node:path';
import { uniq, uniqBy } from 'es-toolkit';
import { groupBy } from '../base/lists.ts';
import type { Addition, Amendment } from '../harness/edit.ts';
import { generatedFrom, type Harness, realPath, textsAt } from '../harness/harness.ts';
import {
  CODEX_BYTES,
  copiesOf,
  definitionOf,
  fileForRule,
  filesLoadedBy,
  filesLoadedIn,
  LOADED_NAMES,
  openingFor,
  pointedToBy,
} from '../harness/loading.ts';
import { outline } from '../harness/outline.ts';
import { type Draft, tell } from '../ledger/weakness.ts';
import { folderOf } from '../record/calls.ts';
import { callsAmong, countSources, type Occurrence } from '../record/occurrence.ts';
import { AGENT_NAMES, type Format } from '../sessions/session.ts';
import { Refusal } from './refusal.ts';

// Where the lines of a change go, so that the agents that erred load them and nothing undoes them.

type Part = Amendment | Addition;

/** A draft's lines, each in the file that it belongs in and in that file's copies, with what a reviewer should know. */
export function placed(
  draft: Draft,
  occurrences: Occurrence[],
  harness: Harness,
): { parts: Part[]; warnings: string[] } {
  const { amendments = [], addition } = draft;
  const additions = addition ? filesForRule(addition.path, occurrences, harness) : [];
  const given: Part[] = [
    ...amendments,
    ...additions.map((path): Addition => ({
      kind: 'add',
      path,
      rule: addition?.rule ?? '',
      opening: openingFor(path, harness),
    })),
  ];
  const copies = given.flatMap((it) => copiesOf(it.path, harness).map((path) => ({ ...it, path })));
  const all = uniqBy([...given, ...copies], (it) => `${it.path} ${it.kind === 'amend' && it.line}`);
  const readByCodex = filesLoadedBy('codex', harness);
  // Copies must take the line at the same place.
  const withinBytes = all.some(({ path }) => readByCodex.includes(path)) ? CODEX_BYTES : undefined;
  const parts = all.map((it) =>
    inSource(it.kind === 'add' ? { ...it, withinBytes } : it, draft, harness),
  );
  return {
    parts: uniqBy(parts, (it) => `${it.path} ${it.kind === 'amend' && it.line}`),
    warnings: uniq([
      ...all.flatMap((it) => warningFor(it, harness) ?? []),
      ...agentsLeftOut(
        all.map(({ path }) => path),
        occurrences,
        harness,
      ).map((it) => `${AGENT_NAMES[it]} made the mistake too, and does not load this file.`),
    ]),
  };
}

/** The agents whose mistake it is. One that erred only once beside others does not decide where a line goes. */
export function erringAgents(occurrences: Occurrence[]): Format[] {
  const byAgent = [...groupBy(occurrences, ({ session }) => session.format)];
  const habitual = byAgent.filter(([, own]) => countSources(own) > 1);
  return (habitual.length > 0 ? habitual : byAgent).map(([format]) => format).sort();
}

/** The agents that made the mistake and would load none of some files. Any agent may be sent to a skill or a command. */
export function agentsLeftOut(
  paths: string[],
  occurrences: Occurrence[],
  harness: Harness,
): Format[] {
  const edited = {
    ...harness,
    files: new Map([...paths.map((it) => [it, ''] as const), ...harness.files]),
  };
  const isOnDemand = (path: string): boolean =>
    !LOADED_NAMES.some((name) => `/${path}`.endsWith(`/${name}`)) ||
    path === harness.settings.targetFile;
  const loads = (format: Format, path: string): boolean => {
    const loaded = [
      ...filesLoadedBy(format, edited),
      ...filesLoadedIn(posix.dirname(path), format, edited),
    ];
    return loaded.some((it) => it === path || pointedToBy(it, edited) === path);
  };
  const formats = uniq(occurrences.map(({ session }) => session.format));
  return formats.filter((format) => !paths.some((it) => isOnDemand(it) || loads(format, it)));
}

/** The instruction files that the agents that erred load, also in the folders where they did. */
export function filesAffecting(occurrences: Occurrence[], harness: Harness): Map<string, string> {
  const formats = uniq(occurrences.map(({ session }) => session.format));
  const folders = uniq(callsAmong(occurrences).map(({ call }) => folderOf(call)));
  const loaded = formats.flatMap((format) => [
    ...filesLoadedBy(format, harness),
    ...folders.flatMap((it) => filesLoadedIn(it, format, harness)),
  ]);
  const paths = [subagentFile(occurrences, harness) ?? [], loaded, targetOf(harness) ?? []].flat();
  const behind = paths.flatMap((it) =>
    [pointedToBy(it, harness) ?? [], generatedFrom(it, harness.files.get(it)) ?? []].flat(),
  );
  return textsAt([...paths, ...behind.filter((it) => harness.files.has(it))], harness);
}

function filesForRule(
  chosen: string | undefined,
  occurrences: Occurrence[],
  harness: Harness,
): string[] {
  const named = chosen && realPath(harness, chosen);
  const isReached =
    named &&
    erringAgents(occurrences).some(
      (it) => !agentsLeftOut([named], occurrences, harness).includes(it),
    );
  const fixed = targetOf(harness) ?? (isReached ? named : subagentFile(occurrences, harness));
  const formats = occurrences.map(({ session }) => session.format);
  const real = (path: string): string => pointedToBy(path, harness) ?? path;
  const paths = [real(fixed || fileForRule(formats.length > 0 ? formats : ['text'], harness))];
  for (const format of erringAgents(occurrences))
    if (agentsLeftOut(paths, occurrences, harness).includes(format))
      paths.push(real(fileForRule([format], harness)));
  return uniq(paths);
}

function targetOf(harness: Harness): string | undefined {
  const { targetFile } = harness.settings;
  return targetFile && (realPath(harness, targetFile) ?? targetFile);
}

/** The definition of the one named subagent that all the evidence comes from. */
function subagentFile(occurrences: Occurrence[], harness: Harness): string | undefined {
  const [name, ...others] = uniq(occurrences.map(({ session }) => session.subagent));
  return name && others.length === 0 ? definitionOf(name, harness) : undefined;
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
  const reason = `${part.path} is generated, so make this change in its source: ${headline}.`;
  throw new Refusal(
    `edit ${part.path}, which is generated from a source that is not at hand`,
    tell(reason),
  );
}

function warningFor(part: Part, { files }: Harness): string | undefined {
  const text = files.get(part.path);
  if (generatedFrom(part.path, text)) return `Generate ${part.path} again after merging.`;
  const block = part.kind === 'amend' && outline(text ?? '')[part.line - 1]?.generatedBlock;
  return block
    ? `The line is inside the generated \`${block}\` block, so regenerating it may undo this.`
    : undefined;
}
