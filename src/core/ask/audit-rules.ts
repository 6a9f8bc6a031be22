import { posix } from 'node:path';
import { uniq, uniqBy } from 'es-toolkit';
import { groupBy } from '../base/lists.ts';
import { clip, listed, oneLine, plural } from '../base/text.ts';
import { missingReferences } from '../harness/dead-references.ts';
import { type Harness, realPath } from '../harness/harness.ts';
import { agentsIn, codexBytes, textsLoadedBy } from '../harness/loading.ts';
import { linesIn, type Place, placeOf } from '../harness/places.ts';
import { firstLineBeyondCodex, sectionsIn } from '../harness/sections.ts';
import { code } from '../report/quoting.ts';
import { AGENT_NAMES, type Format, type Session } from '../sessions/session.ts';

// These checks prefer a miss to a false alarm, because a maintainer has to read every item.

const SHORTEST_RULE = 40;
const ORDER =
  /\b(?:always|never|must|should|do not|don['’]t|avoid|prefer|only)\b|^[\s*\d.-]*(?:run|use|keep|write|add|ask)\b/i;

const where = (place: Place): string => code(placeOf(place));

/** Scripts and paths that the repository lacks. Each is one item, with the first place that names it. */
export function staleRules(harness: Harness): string[] {
  const dead = missingReferences(harness).filter((it) => it.isCertain);
  const same = groupBy(dead, (it) => `${it.place.path} ${it.written} ${it.candidates[0]}`);
  return [...same.values()].map(([{ place, kind, written, candidates }, ...others]) => {
    const [likeliest = ''] = candidates;
    const lack =
      kind === 'script'
        ? `defined in ${listed(candidates.slice(0, 3).map(code), 'disjunction')}`
        : `in the repository${posix.join(written, '.') === likeliest ? '' : ` at ${code(likeliest)}`}`;
    const lines = listed(others.map((it) => String(it.place.line.number)));
    const again =
      lines && ` So ${others.length > 1 ? 'do lines' : 'does line'} ${clip(lines, 60)}.`;
    return `${where(place)} names ${code(written)}, which is not ${lack}.${again}`;
  });
}

/** Lines that one agent reads twice. Consecutive repeated lines are reported as one item. */
export function duplicatedRules(agents: Format[], harness: Harness): string[] {
  const gistOf = ({ line }: Place): string =>
    oneLine(line.text.toLowerCase()).replace(/^[-*\d. ]+/, '');
  const pairs = agents.flatMap((format) => {
    const lines = linesIn(textsLoadedBy([format], harness), ['prose']);
    const rules = lines.filter(
      ({ line: { text } }) => text.length >= SHORTEST_RULE && !text.includes('|'),
    );
    return [...groupBy(rules, gistOf).values()].flatMap(([first, ...others]) =>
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
  const loaded = [...textsLoadedBy(agents, harness).values()];
  const shown = sessions.flatMap(({ instructions }) => instructions.map(({ path }) => path));
  // Another file can shadow these. One that is meant for a different agent is not a fault.
  const names = ['AGENTS.md', ...(agents.includes('claude-code') ? ['.claude/CLAUDE.md'] : [])];
  const fault = `is not loaded by the agents of these sessions (${listed(agents.map((it) => AGENT_NAMES[it]))}).`;
  return uniq(names.flatMap((name) => realPath(harness, name) ?? []))
    .filter((path) => !shown.includes(path) && !loaded.includes(harness.files.get(path) ?? ''))
    .map((path) => `${code(path)} ${fault}`)
    .concat(tail);
}

function beyondCodex(harness: Harness): string[] {
  return [...textsLoadedBy(['codex'], harness)].flatMap(([path, text]) => {
    const line = firstLineBeyondCodex(text, harness);
    if (!line) return [];
    const lost = sectionsIn(path, text)
      .filter((it) => it.heading && it.lastLine >= line)
      .map((it) => `${it.line < line ? 'the end of ' : ''}${code(it.heading)}`);
    const names = lost.length > 0 ? `: ${listed(lost)}` : '';
    return `Codex reads ${Math.round(codexBytes(harness) / 1024)} KiB, so it never sees ${code(`${path}:${line}`)} or what follows${names}.`;
  });
}
