import { LRUCache } from 'lru-cache';
import { blocksIn } from '../base/markdown.ts';

/** One line of an instruction file, and what surrounds it. */
export type Line = {
  number: number;
  /** Without its line ending, or the file's byte-order mark. */
  text: string;
  offset: number;
  kind: 'prose' | 'code' | 'html' | 'heading';
  /** It is the last line of a top-level list. */
  endsList: boolean;
  isLocked: boolean;
  /** The name of the tool-written block that it is in. */
  generatedBlock?: string;
};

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

function parse(text: string): Line[] {
  const bom = text.startsWith('\uFEFF') ? 1 : 0;
  const lines = splitLines(text, bom);
  // A lone carriage return would end a line for the parser but not for git.
  const blocks = blocksIn(lines.map((line) => line.text.replaceAll('\r', ' ')).join('\n'));
  for (const { type, level, map } of blocks) {
    const covered = map ? lines.slice(...map) : [];
    const kind = KINDS[type];
    if (kind) for (const line of covered) line.kind = kind;
    const isList = level === 0 && type.endsWith('_list_open');
    const end = isList && covered.findLast((line) => line.text.trim());
    if (end) end.endsList = true;
  }
  markLocked(lines);
  markGenerated(lines);
  return lines;
}

function splitLines(text: string, start: number): Line[] {
  const rows = text.slice(start).split('\n');
  if (rows.at(-1) === '') rows.pop();
  let next = start;
  return rows.map((row, index) => {
    const offset = next;
    next += row.length + 1;
    return {
      number: index + 1,
      text: row.replace(/\r$/, ''),
      offset,
      kind: 'prose',
      endsList: false,
      isLocked: false,
    };
  });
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
