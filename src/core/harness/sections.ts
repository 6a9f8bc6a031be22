import { estimateTokenCount } from 'tokenx';
import { blocksIn } from '../base/markdown.ts';
import { oneLine } from '../base/text.ts';
import type { Format, Session } from '../sessions/session.ts';
import { type Harness, isProse } from './harness.ts';
import { CODEX_BYTES, codexBytes, filesLoadedBy, textsLoadedBy } from './loading.ts';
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
    const cut = firstLineBeyondCodex(text, codexBytes(harness)) ?? Infinity;
    return sectionsIn(file, text).map((section) => ({
      ...section,
      agents: readers.filter((it) => it !== 'codex' || section.line < cut),
      sessions: count(isProse(file) ? section.text : file),
    }));
  });
}

export function sectionsIn(file: string, text: string): Section[] {
  const lines = outline(text);
  // A lone carriage return would end a line for the parser but not for git.
  const source = lines.map((it) => it.text.replaceAll('\r', ' ')).join('\n');
  // The `---` that closes front matter would make a heading of it.
  const body = source.replace(/^---\n[^]*?\n---$/m, (it, at) => (at ? it : it.replace(/./g, '')));
  const blocks = isProse(file) ? blocksIn(body) : [];
  const headings = blocks.flatMap(({ type, level, tag, map }, index) => {
    if (type !== 'heading_open' || level > 0 || !map) return [];
    const heading = oneLine(blocks[index + 1]?.content ?? '');
    return { heading, level: Number(tag.slice(1)), line: map[0] + 1 };
  });
  const starts = [{ heading: '', level: 0, line: 1 }, ...headings];
  return starts.flatMap((start, index) => {
    const lastLine = (starts[index + 1]?.line ?? lines.length + 1) - 1;
    const own = text.slice(lines[start.line - 1]?.offset, lines[lastLine]?.offset);
    if (!own.trim()) return [];
    return { file, ...start, lastLine, text: own, tokens: estimateTokenCount(own) };
  });
}

/** The first line of a file that Codex sees nothing of. */
export function firstLineBeyondCodex(text: string, bytes = CODEX_BYTES): number | undefined {
  const seen = Buffer.from(text).subarray(0, bytes).toString().length;
  return outline(text).find((it) => it.offset >= seen && it.text.trim())?.number;
}
