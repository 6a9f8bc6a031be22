import { RULES_PATH } from '../core/harness/wiring.ts';
import type { PullRequestText } from '../core/proposals/proposal.ts';
import { markdownAsText } from './markdown.ts';
import { harmless, paint } from './terminal.ts';

const MOST_LINES = 60;

export type Proposed = PullRequestText & { diff: string };

/** A pull request as a terminal shows it. */
export function pullRequestAsText({ title, body, diff }: Proposed): string {
  // A hook's whole diff holds the guard, and a move's its section twice. Those are too long to show.
  const isLong = diff.includes(`+++ b/${RULES_PATH}`) || diff.split('\n').length > MOST_LINES;
  const paragraphs = body.split('\n\n').map((paragraph) => {
    const shown = isLong ? paragraph.split('\n').slice(1, -1) : diff.trimEnd().split('\n');
    if (paragraph.startsWith('```')) return shown.map(paintDiffLine).join('\n');
    return markdownAsText(paragraph);
  });
  return [
    paint('gray', '── The pull request '.padEnd(80, '─')),
    paint('bold', title),
    ...paragraphs,
  ].join('\n\n');
}

function paintDiffLine(line: string): string {
  if (/^(?:---|\+\+\+|@@) /.test(line)) return paint('cyan', line);
  if (line.startsWith('+')) return paint('green', line);
  return line.startsWith('-') ? paint('red', line) : harmless(line);
}
