import { unzip } from 'es-toolkit';
import { harmless, paint, wrap } from './terminal.ts';

/** A fenced block, or lines up to a blank one. */
const BLOCK = /^(`{3,}).*\n[^]*?\n\1$|.+(?:\n.+)*/gm;
const LIST_ITEM = /^( *(?:- |\d+\. )?)(.*)$/gm;

/** The Markdown of our own replies, for a terminal. `diff` lays out the lines of a diff. */
export function markdownAsText(markdown: string, diff = (lines: string[]) => lines): string {
  // Nothing can be mentioned here, and a command should be fit to copy.
  const blocks = harmless(markdown).replaceAll('＠', '@').match(BLOCK) ?? [];
  const texts = blocks.flatMap((block) => {
    if (/^(?:<\/?details|```mermaid)/.test(block)) return [];
    const inside = block.split('\n').slice(1, -1);
    if (block.startsWith('```')) return (/^`+diff/.test(block) ? diff(inside) : inside).join('\n');
    if (block.startsWith('#')) return paint('bold', block.replace(/^#+ /, ''));
    if (block.startsWith('|')) return tableAsText(block);
    return block.replace(LIST_ITEM, (_all, lead: string, text: string) => wrap(plain(text), lead));
  });
  return texts.join('\n\n');
}

function tableAsText(table: string): string {
  const cellAsText = (cell: string): string =>
    plain(cell.replaceAll('\\|', '|')).replace(/^`([^`]*)`$/, '$1');
  // The second line only underlines the header.
  const written = table.split('\n').toSpliced(1, 1);
  const rows = written.map((row) => row.slice(2, -2).split(' | ').map(cellAsText));
  const widths = unzip(rows).map((cells) => Math.max(...cells.map((it) => it?.length ?? 0)));
  const padded = rows.map((row) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)));
  const [header = '', ...lines] = padded.map((row) => row.join('  ').trimEnd());
  return [paint('bold', header), ...lines].join('\n');
}

/** Removes emphasis and escapes, except inside code spans. */
function plain(text: string): string {
  return text.replace(
    /\\(\W|_)|(`+).+?\2|\*\*/g,
    (all, escaped?: string, fence?: string) => escaped ?? (fence ? all : ''),
  );
}

/** Paints a line of a diff, or a `part` of it. */
export function paintDiff(line: string, part = line): string {
  if (/^(?:---|\+\+\+|@@) /.test(line)) return paint('cyan', part);
  if (line.startsWith('+')) return paint('green', part);
  return line.startsWith('-') ? paint('red', part) : harmless(part);
}
