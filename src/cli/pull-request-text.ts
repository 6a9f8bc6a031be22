import { RULES_PATH } from '../core/harness/wiring.ts';
import type { PullRequestText } from '../core/proposals/proposal.ts';
import { cellsOf } from './markdown.ts';
import { harmless, paint, wrap } from './terminal.ts';

export type Proposed = PullRequestText & { diff: string };

/** A pull request as a terminal shows it. */
export function pullRequestAsText({ title, body, diff }: Proposed): string {
  // A hook's whole diff holds the guard, which is too long to show.
  const isHook = diff.includes(`+++ b/${RULES_PATH}`);
  const paragraphs = body.split('\n\n').flatMap((paragraph) => {
    const shown = isHook ? paragraph.split('\n').slice(1, -1) : diff.trimEnd().split('\n');
    if (paragraph.startsWith('```')) return shown.map(paintDiffLine).join('\n');
    if (paragraph.startsWith('</details')) return [];
    if (paragraph.startsWith('<details')) return paint('bold', paragraph.replace(/<[^>]+>/g, ''));
    if (paragraph.startsWith('|')) return tableAsText(paragraph);
    return paragraph
      .replaceAll('**', '')
      .split('\n')
      .map((line) => wrap(line))
      .join('\n');
  });
  return [
    paint('gray', '── The pull request '.padEnd(80, '─')),
    paint('bold', title),
    ...paragraphs,
  ].join('\n\n');
}

function tableAsText(table: string): string {
  const [, ...rows] = cellsOf(table);
  const lines = rows.flatMap(([session, ...cells]) => [
    session,
    ...cells.filter(Boolean).map((cell) => `  ${cell}`),
  ]);
  return harmless(lines.join('\n'));
}

function paintDiffLine(line: string): string {
  if (/^(?:---|\+\+\+|@@) /.test(line)) return paint('cyan', line);
  if (line.startsWith('+')) return paint('green', line);
  return line.startsWith('-') ? paint('red', line) : harmless(line);
}
