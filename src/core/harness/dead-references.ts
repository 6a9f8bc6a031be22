import { posix } from 'node:path';
import { uniq, uniqBy } from 'es-toolkit';
import { hasWord } from '../base/text.ts';
import { certainPaths, followsAStep, isMade, missingPaths, pathsIn } from './dead-paths.ts';
import {
  fileFrom,
  filesOf,
  filesOfWorkspace,
  mayDefine,
  type ScriptCall,
  scriptCallIn,
} from './dead-scripts.ts';
import { foldersNamedIn, layoutOf, upFrom } from './folders.ts';
import type { Harness } from './harness.ts';
import { linesIn, type Place } from './places.ts';
import { codeSpansIn } from './references.ts';
import { type Context, contextOf } from './reference-context.ts';

/** A script or a path that an instruction file names, and that the repository does not have. */
export type DeadReference = {
  place: Place;
  kind: 'path' | 'script';
  /** The exact text in the line. */
  written: string;
  /** The paths from the root that it could have meant. For a script, the files that should define it. */
  candidates: string[];
  isCertain: boolean;
};

/** In every instruction file. A maintainer has to read each one, so a doubtful one is left out. */
export function deadReferences(harness: Harness): DeadReference[] {
  return missingReferences(harness).filter((it) => it.isCertain);
}

/** Also a path that a step may make, or whose name is elsewhere in the tree: git may show that it moved. */
export function missingReferences(harness: Harness): DeadReference[] {
  if (harness.isTreePartial) return [];
  const places = linesIn(harness.files);
  const making = places.filter(({ line }) => line.kind === 'prose' && isMade(line.text));
  // One sentence that says how a file is made explains its absence for the others too.
  const isMadeElsewhere = (path: string): boolean =>
    making.some(({ line }) =>
      line.text.split(/[.!?] /).some((it) => hasWord(it, path) && isMade(it)),
    );
  const scriptsAt = (place: Place): DeadReference[] =>
    callsIn(place).map((call) => {
      const context = contextOf(call.written, place, harness);
      const candidates = context ? filesLacking(call, context, harness) : [];
      return { place, kind: 'script', written: call.written, candidates, isCertain: true };
    });
  const pathsAt = (place: Place): DeadReference[] =>
    pathsIn(place, harness).flatMap((path) => {
      const { written } = path;
      const context = contextOf(written, place, harness);
      if (!context || isMadeElsewhere(written)) return [];
      const missing = missingPaths(written, context, harness);
      const certain = certainPaths(path, missing, context, harness);
      const isElsewhere = layoutOf(harness.tree).byName.has(posix.basename(written));
      if (certain.length === 0 && !isElsewhere) return [];
      const isCertain = certain.length > 0 && !followsAStep(written, context);
      return {
        place,
        kind: 'path',
        written,
        candidates: uniq([...certain, ...missing]),
        isCertain,
      };
    });
  return places
    .flatMap((it) => uniqBy([...pathsAt(it), ...scriptsAt(it)], ({ written }) => written))
    .filter(({ candidates }) => candidates.length > 0);
}

function callsIn({ line }: Place): ScriptCall[] {
  const texts =
    line.kind === 'code' ? [line.text.replace(/(?:^|\s)#.*/, '')] : codeSpansIn(line.text);
  return texts
    .flatMap((text) => text.split(/&&|\|\|?|;/))
    .flatMap((command) => scriptCallIn(command.trim()) ?? []);
}

/** The files that should define a script, if none of them does. */
function filesLacking(call: ScriptCall, context: Context, harness: Harness): string[] {
  const { home, named, nearby, isGeneral } = context;
  const from = (folders: string[]): string[] =>
    uniq(folders.flatMap((it) => fileFrom(it, call, harness) ?? []));
  const lacking = (files: string[], others: string[] = []): string[] =>
    [...files, ...others].some((it) => mayDefine(it, call, harness)) ? [] : files;
  if (call.workspace) return lacking(filesOfWorkspace(call, harness));
  if (call.folder) {
    const folders = [...named, ...upFrom(home)].map((it) => posix.join(it, call.folder ?? '', '.'));
    return lacking(from(folders.filter((it) => layoutOf(harness.tree).folders.has(it))));
  }
  if (named.length > 0 && context.isPinned) return lacking(from(named));
  // A package's file may mean the root's script, and a section may be about one package.
  const mentioned = filesOf(call, harness).filter(
    (it) => isGeneral || hasWord(nearby.toLowerCase(), posix.basename(posix.dirname(it))),
  );
  const around = from([...upFrom(home), ...foldersNamedIn(nearby, home, harness)]);
  const own = from([...named, home]);
  return lacking(own.length > 0 ? own : filesOf(call, harness), [...around, ...mentioned]);
}
