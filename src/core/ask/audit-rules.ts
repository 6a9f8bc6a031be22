import { posix } from 'node:path';
import { uniq, uniqBy } from 'es-toolkit';
import { groupBy } from '../base/lists.ts';
import { clip, listed, oneLine, plural } from '../base/text.ts';
import { deadReferences } from '../harness/dead-references.ts';
import { type Harness, realPath } from '../harness/harness.ts';
import { codexBytes, textsLoadedBy } from '../harness/loading.ts';
import { linesIn, type Place, placeOf } from '../harness/places.ts';
import { firstLineBeyondCodex, sectionsIn } from '../harness/sections.ts';
import { code } from '../report/quoting.ts';
import { AGENT_NAMES, type Session } from '../sessions/session.ts';
import { agentsIn, ORDER } from './instructions.ts';

// These checks prefer a miss to a false alarm, because a maintainer has to read every item.

const SHORTEST_RULE = 40;
const PLACES_SHOWN = 3;

// Files that another file can shadow. One that is meant for a different agent is not a fault.
const MEANT_FOR_ALL = ['AGENTS.md', '.claude/CLAUDE.md'];

const where = (place: Place): string => code(placeOf(place));

/** Scripts and paths that the repository lacks. Each is one item, with the places that name it. */
export function staleRules(harness: Harness): string[] {
  const same = groupBy(
    deadReferences(harness),
    (it) => `${it.place.path} ${it.written} ${it.candidates[0]}`,
  );
  return [...same.values()].map(([{ place, kind, written, candidates }, ...others]) => {
    const [likeliest = ''] = candidates;
    const isAsWritten = posix.join(written, '.') === likeliest;
    const lack =
      kind === 'script'
        ? `which is not defined in ${listed(candidates.slice(0, PLACES_SHOWN).map(code), 'disjunction')}`
        : `which is not in the repository${isAsWritten ? '' : ` at ${code(likeliest)}`}`;
    const lines = others.slice(0, PLACES_SHOWN).map((it) => String(it.place.line.number));
    const more = others.length > PLACES_SHOWN ? [`${others.length - PLACES_SHOWN} more`] : [];
    const again =
      others.length > 0
        ? ` So ${others.length > 1 ? 'do lines' : 'does line'} ${listed([...lines, ...more])}.`
        : '';
    return `${where(place)} names ${code(written)}, ${lack}.${again}`;
  });
}

/** Lines that one agent reads twice. Consecutive repeated lines are reported as one item. */
export function duplicatedRules(sessions: Session[], harness: Harness): string[] {
  const pairs = agentsIn(sessions, harness).flatMap((format) => {
    const rules = linesIn(textsLoadedBy([format], harness)).filter(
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
  const distinct = uniqBy(pairs, ({ again }) => placeOf(again));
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

export function unloadedRules(sessions: Session[], harness: Harness): string[] {
  const agents = agentsIn(sessions, harness);
  const tail = agents.some((it) => it === 'codex' || it === 'text') ? beyondCodex(harness) : [];
  if (agents.includes('text')) return tail;
  const names = listed(agents.map((it) => AGENT_NAMES[it]));
  const loaded = textsLoadedBy(agents, harness);
  const shown = new Set(
    sessions.flatMap(({ instructions }) => instructions.map(({ path }) => path)),
  );
  const unloaded = uniq(
    MEANT_FOR_ALL.filter((name) => name === 'AGENTS.md' || agents.includes('claude-code')).flatMap(
      (name) => realPath(harness, name) ?? [],
    ),
  ).filter(
    (path) =>
      !loaded.has(path) &&
      !shown.has(path) &&
      ![...loaded.values()].includes(harness.files.get(path) ?? ''),
  );
  const fault = `is not loaded by the agents of these sessions (${names}).`;
  return [...unloaded.map((path) => `${code(path)} ${fault}`), ...tail];
}

function beyondCodex(harness: Harness): string[] {
  const bytes = codexBytes(harness);
  return [...textsLoadedBy(['codex'], harness)].flatMap(([path, text]) => {
    const line = firstLineBeyondCodex(text, bytes);
    if (!line) return [];
    const lost = sectionsIn(path, text)
      .filter((it) => it.heading && it.lastLine >= line)
      .map((it) => `${it.line < line ? 'the end of ' : ''}${code(it.heading)}`);
    const names = lost.length > 0 ? `: ${listed(lost)}` : '';
    return `Codex reads ${Math.round(bytes / 1024)} KiB, so it never sees ${code(`${path}:${line}`)} or what follows${names}.`;
  });
}
