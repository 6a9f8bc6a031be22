import { harmless, paint, wrap } from './terminal.ts';

/** The Markdown of our own replies, for a terminal. */
export function markdownAsText(markdown: string): string {
  // Nothing can be mentioned here, and a command should be fit to copy.
  const text = harmless(markdown).replaceAll('＠', '@');
  const blocks = text.match(/^(`{3,}).*\n[^]*?\n\1$|.+(?:\n.+)*/gm) ?? [];
  return blocks
    .flatMap((block) => {
      if (/^(?:<\/?details|```mermaid)/.test(block)) return [];
      if (block.startsWith('```')) return block.split('\n').slice(1, -1).join('\n');
      if (block.startsWith('#')) return paint('bold', block.replace(/^#+ /, ''));
      if (block.startsWith('|')) return tableAsText(block);
      return block
        .split('\n')
        .map((line) => {
          const marker = /^ *(?:- |\d+\. )?/.exec(line)?.[0] ?? '';
          return (
            marker +
            wrap(unescaped(line.slice(marker.length)), ' '.repeat(marker.length)).trimStart()
          );
        })
        .join('\n');
    })
    .join('\n\n');
}

/** The cells of a Markdown table, row by row, including the header. */
function cellsOf(table: string): string[][] {
  return table
    .split('\n')
    .toSpliced(1, 1)
    .map((row) =>
      row
        .slice(2, -2)
        .split(' | ')
        .map((cell) => cell.replaceAll('\\|', '|')),
    );
}

function tableAsText(table: string): string {
  const rows = cellsOf(table).map((row) =>
    row.map((cell) => unescaped(cell).replace(/^`([^`]*)`$/, '$1')),
  );
  const widths =
    rows[0]?.map((_cell, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0))) ?? [];
  const lines = rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
  return [paint('bold', lines[0] ?? ''), ...lines.slice(1)].join('\n');
}

/** Removes emphasis and escapes, except inside code spans. */
function unescaped(text: string): string {
  return text.replace(
    /\\(\W|_)|(`+).+?\2|\*\*/g,
    (all, escaped?: string, fence?: string) => escaped ?? (fence ? all : ''),
  );
}
