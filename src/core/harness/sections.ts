import { estimateTokenCount } from 'tokenx';
import type { Format, Session } from '../sessions/session.ts';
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
  const seen = Buffer.from(text).subarray(0, codexBytes(harness)).toString().length;
  return outline(text).find((it) => it.offset >= seen && it.text.trim())?.number;
}
