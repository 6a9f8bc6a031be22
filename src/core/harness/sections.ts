import { sumBy } from 'es-toolkit';
import { estimateTokenCount } from 'tokenx';
import { listed, plural } from '../base/text.ts';
import { AGENT_NAMES, type Format, type Session } from '../sessions/session.ts';
import { type Harness, isProse } from './harness.ts';
import { codexBytes, filesLoadedBy, textsLoadedBy } from './loading.ts';
import { outline } from './outline.ts';
import { sessionCounter } from './subjects.ts';

/** A heading and its text, up to the next heading of any level. */
export type Section = {
  file: string;
  /** Without its marks. Empty for the text before a file's first heading. */
  heading: string;
  /** 1 to 6, or 0 with no heading. */
  level: number;
  line: number;
  lastLine: number;
  /** Byte for byte, without the file's byte-order mark. */
  text: string;
  tokens: number;
};

export type LoadedSection = Section & {
  agents: Format[];
  /** The independent sessions that touched a file or ran a command that it names. Null if it names none. */
  sessions: number | null;
};

/** What some agents read at the start of every session. The tokens are an estimate. */
export type Cost = { agents: string[]; files: string[]; lines: number; tokens: number };

/** What these agents read at the start of every session, in the order of the files. */
export function loadedSections(
  formats: Format[],
  sessions: Session[],
  harness: Harness,
): LoadedSection[] {
  const count = sessionCounter(sessions, harness);
  return [...textsLoadedBy(formats, harness)].flatMap(([file, text]) => {
    const readers = formats.filter((it) => filesLoadedBy(it, harness).includes(file));
    const cut = firstLineBeyondCodex(text, harness) ?? Infinity;
    return sectionsIn(file, text).map((section) => ({
      ...section,
      agents: readers.filter((it) => it !== 'codex' || section.line < cut),
      sessions: count(isProse(file) ? section.text : file),
    }));
  });
}

export function sectionsIn(file: string, text: string): Section[] {
  const lines = outline(text);
  const headings = (isProse(file) ? lines : []).flatMap(({ heading, number }) =>
    heading ? { heading: heading.title, level: heading.level, line: number } : [],
  );
  const starts = [{ heading: '', level: 0, line: 1 }, ...headings];
  return starts.flatMap((start, index) => {
    const lastLine = (starts[index + 1]?.line ?? lines.length + 1) - 1;
    const own = text.slice(lines[start.line - 1]?.offset, lines[lastLine]?.offset);
    if (!own.trim()) return [];
    return { file, ...start, lastLine, text: own, tokens: estimateTokenCount(own) };
  });
}

/** The first line of a file that Codex sees nothing of. */
export function firstLineBeyondCodex(text: string, harness: Harness): number | undefined {
  const seen = seenByCodex(text, harness).length;
  return outline(text).find((it) => it.offset >= seen && it.text.trim())?.number;
}

/** Agents that load the same text share an entry. The dearest is first. */
export function costsOf(formats: Format[], harness: Harness): Cost[] {
  const costs = new Map<string, Cost>();
  for (const format of formats) {
    const files = filesLoadedBy(format, harness);
    const whole = files.map((it) => harness.files.get(it) ?? '');
    const texts = format === 'codex' ? whole.map((it) => seenByCodex(it, harness)) : whole;
    const lines = sumBy(texts, (text) => outline(text).length);
    const tokens = estimateTokenCount(texts.join('\n'));
    const key = `${files.join()} ${tokens}`;
    const agents = costs.get(key)?.agents ?? [];
    if (format !== 'text') agents.push(AGENT_NAMES[format]);
    if (lines > 0) costs.set(key, { agents, files, lines, tokens });
  }
  return [...costs.values()].sort((a, b) => b.tokens - a.tokens);
}

function seenByCodex(text: string, harness: Harness): string {
  return Buffer.from(text).subarray(0, codexBytes(harness)).toString();
}

/** A sentence for each entry. */
export function costsInWords(costs: Cost[], quote = (path: string): string => path): string[] {
  return costs.map(({ agents, files, lines, tokens }) => {
    const names = files.map(quote);
    if (files.length > 4) names.splice(3, Infinity, plural(files.length - 3, 'more file'));
    const unnamed = costs.length > 1 ? ' of another agent' : '';
    const whose = agents.length > 0 ? ` of ${listed(agents)}` : unnamed;
    return `Each session${whose} starts with ${plural(lines, 'line')}, about ${plural(tokens, 'token')}, from ${listed(names)}.`;
  });
}
