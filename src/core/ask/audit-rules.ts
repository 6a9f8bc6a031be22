import { posix } from 'node:path';
import ignore from 'ignore';
import { groupBy, unique, uniqueBy } from '../base/lists.ts';
import { clip, listed, oneLine, plural } from '../base/text.ts';
import { type Harness, realPath } from '../harness/harness.ts';
import { CODEX_BYTES, textsLoadedBy } from '../harness/loading.ts';
import { linesIn, type Place, placeOf } from '../harness/places.ts';
import { codeSpansIn, exists, referencesIn } from '../harness/references.ts';
import { code } from '../report/quoting.ts';
import { AGENT_NAMES, type Session } from '../sessions/session.ts';
import { agentsIn, loadedFiles, loadedLines, ORDER } from './instructions.ts';

// These checks prefer a miss to a false alarm, because a maintainer has to read every item.

const SHORTEST_RULE = 40;
const HYPOTHETICAL =
  /\b(?:e\.g|example|such as|create[sd]?|generate[sd]?|into|buil[dt]s?|copie[sd]|writes?|written|output|ignored?|gitignored|if|not|never|no|old|was|optional|local)\b|[<{*]/i;
const FORBIDDEN =
  /\b(?:never|do not|don['’]t|must not)\** (?:run|use|call) `([^`]+)`\**(?=[.!]?\s*$)/i;
const DEMANDED = /(?:^[\s*\d.-]*|\b(?:always|must)\** )(?:run|use|call) `([^`]+)`/i;

// Files that another file can shadow. One that is meant for a different agent is not a fault.
const MEANT_FOR_ALL = ['AGENTS.md', '.claude/CLAUDE.md'];

const where = (place: Place): string => code(placeOf(place));

/** Lines that name a script or a path which the repository lacks. */
export function staleRules(sessions: Session[], harness: Harness): string[] {
  if (harness.isTreePartial) return [];
  const tree = [...harness.tree];
  const hasOnePackage =
    harness.configs.has('package.json') && !tree.some((it) => it.endsWith('/package.json'));
  const ignored = ignore({ allowRelativePaths: true }).add([
    ...(harness.configs.get('.gitignore') ?? '').split(/\r?\n/),
    '*.local.*',
  ]);
  const isMissing = (reference: string): boolean => {
    if (reference.includes(' '))
      return (
        /^(?:npm|pnpm|yarn|bun) run [\w:-]+$/.test(reference) &&
        hasOnePackage &&
        !exists(reference, harness)
      );
    // Require the folder to exist, which rules out other projects' paths and build output.
    const folder = posix.dirname(reference);
    return (
      /\.\w+$/.test(reference) &&
      folder !== '.' &&
      !ignored.ignores(reference) &&
      exists(folder, harness) &&
      !exists(reference, harness) &&
      !tree.some((it) => it.endsWith(`/${reference}`))
    );
  };
  const found = loadedLines(sessions, harness).flatMap((place) => {
    const { text, kind } = place.line;
    if (HYPOTHETICAL.test(text.replace(/`[^`<{*]+`/g, ''))) return [];
    const spans =
      kind === 'code' ? (/^\s*\w+ run /.test(text) ? [text.trim()] : []) : codeSpansIn(text);
    return spans
      .flatMap((span) => referencesIn(`\`${span}\``))
      .map((reference) => ({ place, reference }));
  });
  return uniqueBy(found, ({ reference }) => reference)
    .filter(({ reference }) => isMissing(reference))
    .map(
      ({ place, reference }) =>
        `${where(place)} names ${code(reference)}, which is not in the repository.`,
    );
}

/** Lines that one agent reads twice. Consecutive repeated lines are reported as one item. */
export function duplicatedRules(sessions: Session[], harness: Harness): string[] {
  const pairs = agentsIn(sessions, harness).flatMap((format) => {
    const rules = linesOf(format, harness).filter(
      ({ line }) =>
        line.kind === 'prose' && line.text.length >= SHORTEST_RULE && !line.text.includes('|'),
    );
    const same = groupBy(rules, ({ line }) =>
      oneLine(line.text)
        .replace(/^[-*\d. ]+/, '')
        .toLowerCase(),
    );
    return [...same.values()].flatMap(([first, ...others]) =>
      others.map((again) => ({ first, again })),
    );
  });
  const distinct = uniqueBy(pairs, ({ again }) => placeOf(again));
  const runs = groupBy(
    distinct,
    ({ first, again }) => `${first.path} ${again.path} ${again.line.number - first.line.number}`,
  );
  // A description may fit two things, so report only a repeated instruction or a whole passage.
  return [...runs.values()]
    .filter((run) => run.length > 2 || ORDER.test(run[0].first.line.text))
    .map(
      ([{ first, again }, ...more]) =>
        `${where(again)} repeats ${where(first)}${more.length > 0 ? `, with ${plural(more.length, 'line')} after it` : ''}: ${code(clip(first.line.text, 100))}`,
    );
}

export function contradictoryRules(sessions: Session[], harness: Harness): string[] {
  const contradictions = agentsIn(sessions, harness).flatMap((format) => {
    const places = linesOf(format, harness);
    const demands = places.filter(({ line }) => !FORBIDDEN.test(line.text));
    return places.flatMap((ban) => {
      const command = FORBIDDEN.exec(ban.line.text)?.[1];
      const demand =
        command && demands.find(({ line }) => DEMANDED.exec(line.text)?.[1] === command);
      if (!demand) return [];
      return `${where(ban)} forbids ${code(command)}, and ${where(demand)} asks for it.`;
    });
  });
  return unique(contradictions);
}

export function unloadedRules(sessions: Session[], harness: Harness): string[] {
  const agents = agentsIn(sessions, harness);
  if (agents.includes('text')) return [];
  const names = listed(agents.map((it) => AGENT_NAMES[it]));
  const loaded = loadedFiles(sessions, harness);
  const shown = new Set(
    sessions.flatMap(({ instructions }) => instructions.map(({ path }) => path)),
  );
  const unloaded = unique(
    MEANT_FOR_ALL.filter((name) => name === 'AGENTS.md' || agents.includes('claude-code')).flatMap(
      (name) => realPath(harness, name) ?? [],
    ),
  ).filter(
    (path) =>
      !loaded.has(path) &&
      !shown.has(path) &&
      ![...loaded.values()].includes(harness.files.get(path) ?? ''),
  );
  const tail =
    agents.includes('codex') &&
    linesOf('codex', harness).find(
      ({ path, line }) =>
        Buffer.byteLength(loaded.get(path)?.slice(0, line.offset) ?? '') >= CODEX_BYTES,
    );
  return [
    ...unloaded.map(
      (path) => `${code(path)} is not loaded by the agents of these sessions (${names}).`,
    ),
    ...(tail ? [`Codex reads 32 KiB, so it never sees ${where(tail)} or what follows.`] : []),
  ];
}

function linesOf(format: Session['format'], harness: Harness): Place[] {
  return linesIn(textsLoadedBy([format], harness));
}
