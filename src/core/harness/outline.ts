import { dropWhile, takeWhile } from 'es-toolkit';
import { LRUCache } from 'lru-cache';
import { blocksIn } from '../base/markdown.ts';
import { oneLine } from '../base/text.ts';

/** One line of an instruction file, and what surrounds it. */
export type Line = {
  number: number;
  /** Without its line ending, or the file's byte-order mark. */
  text: string;
  offset: number;
  kind: 'prose' | 'code' | 'html' | 'heading';
  /** On the first line of a heading that is in no list, quotation or front matter. */
  heading?: { title: string; level: number };
  /** It is the last line of a top-level list. */
  endsList?: boolean;
  isLocked: boolean;
  /** The name of the tool-written block that it is in. */
  generatedBlock?: string;
};

export const RULES_HEADING = '## Project-local rules';

// A line, after any byte-order mark. The end of the last line starts no other.
const ROW = /(?<=^\uFEFF|^(?!\uFEFF)|\n)(?!$)[^\n]*/g;
const LOCK = /<!--\s*LOCKED\b/;
const UNLOCK = /<!--\s*END LOCKED\s*-->/;
// <!-- BEGIN name -->, <!-- name:start -->, <!-- name v2 --> and their ends, such as <!-- /name -->
const MARKER = /^\s*<!--(.{1,200})-->\s*$/;
const END_MARKER = /^\s*\/|\bend\b/i;
const MARKER_NOISE = /\b(?:begin|start|end)\b|\bv\d\S*|\b\w+:\S+(?<!:start|:end)(?=\s)/gi;

const KINDS: Record<string, Line['kind']> = {
  fence: 'code',
  code_block: 'code',
  html_block: 'html',
  heading_open: 'heading',
};

const outlines = new LRUCache<string, Line[]>({ max: 32, memoMethod: parse });

/** Each weakness asks about the same files, so the latest answers are kept. Callers must not change them. */
export function outline(text: string): Line[] {
  return outlines.memo(text);
}

/** How the line at an offset ends, or else the last line that has an end. A file may mix both kinds. */
export function lineEndAt(text: string, offset: number): string {
  const next = text.indexOf('\n', offset);
  return text[(next === -1 ? text.lastIndexOf('\n') : next) - 1] === '\r' ? '\r\n' : '\n';
}

export function codeSpansIn(text: string): string[] {
  return [...text.matchAll(/`([^`]+)`/g)].map(([, span = '']) => span);
}

/** The lines of the `Project-local rules` section, from its heading on. */
export function rulesSection(lines: Line[]): Line[] {
  const isTitle = ({ kind, text }: Line): boolean =>
    kind === 'heading' && text.trim().toLowerCase() === RULES_HEADING.toLowerCase();
  const [title, ...below] = dropWhile(lines, (it) => !isTitle(it));
  return title ? [title, ...takeWhile(below, (it) => !startsSection(it))] : [];
}

export function startsSection({ kind, text }: Line): boolean {
  return kind === 'heading' && /^##?\s/.test(text);
}

function parse(text: string): Line[] {
  const lines = [...text.matchAll(ROW)].map((row, index): Line => ({
    number: index + 1,
    text: row[0].replace(/\r$/, ''),
    offset: row.index,
    kind: 'prose',
    isLocked: false,
  }));
  // A lone carriage return would end a line for the parser but not for git.
  const source = lines.map((line) => line.text.replaceAll('\r', ' ')).join('\n');
  // The `---` that closes front matter would make a heading of it.
  const frontLines = /^---\n[^]*?\n---(?=\n|$)/.exec(source)?.[0].split('\n').length ?? 0;
  const blocks = blocksIn(source);
  for (const [index, { type, tag, level, map }] of blocks.entries()) {
    const covered = map ? lines.slice(...map) : [];
    for (const line of covered) line.kind = KINDS[type] ?? line.kind;
    const [first, last] = [covered[0], covered.findLast((line) => line.text.trim())];
    if (level > 0 || !first || !last) continue;
    if (type.endsWith('_list_open')) last.endsList = true;
    if (type === 'heading_open' && first.number > frontLines)
      first.heading = { title: oneLine(blocks[index + 1]?.content ?? ''), level: Number(tag[1]) };
  }
  markLocked(lines);
  markGenerated(lines);
  return lines;
}

/** A lock that is never closed lasts to the end of the file. */
function markLocked(lines: Line[]): void {
  let isOpen = false;
  for (const line of lines) {
    line.isLocked = isOpen || LOCK.test(line.text);
    const rest = line.text.split(UNLOCK);
    isOpen = rest.length > 1 ? LOCK.test(rest.at(-1) ?? '') : line.isLocked;
  }
}

/** Tools that write into instruction files fence their text with a pair of like-named comments. */
function markGenerated(lines: Line[]): void {
  const starts = new Map<string, number>();
  for (const line of lines.filter(({ kind, isLocked }) => kind === 'html' && !isLocked)) {
    const marker = MARKER.exec(line.text)?.[1];
    if (!marker) continue;
    const name = marker.replace(MARKER_NOISE, '').replace(/^[\s/:_-]+|[\s:_-]+$/g, '');
    const start = starts.get(name);
    if (!END_MARKER.test(marker)) starts.set(name, line.number);
    else if (start) {
      for (const inside of lines.slice(start - 1, line.number)) inside.generatedBlock = name;
    }
  }
}
