import { paragraphs, table } from '../base/layout.ts';
import { clip, plural } from '../base/text.ts';
import { USAGE } from '../proposals/comment-command.ts';
import { code, prose } from './quoting.ts';

const LONGEST_COMMENT = 65_000;

/** Cuts a comment to GitHub's limit. Keeps the last paragraph, which names the evidence. */
export function fitted(text: string): string {
  if (text.length <= LONGEST_COMMENT) return text;
  const head = text.slice(0, Math.max(text.lastIndexOf('\n', LONGEST_COMMENT - 3000), 0));
  const cut = plural(text.slice(head.length).split('\n').filter(Boolean).length - 1, 'more line');
  return paragraphs(
    head,
    (head.match(/^<\/?details>/gm)?.length ?? 0) % 2 === 1 && '</details>',
    `**${cut} did not fit in a comment.** The \`harnessmith\` command prints them all.`,
    clip(text.slice(text.lastIndexOf('\n\n') + 2), 2000),
  );
}

export function helpComment(fault?: string): string {
  const rows = Object.entries(USAGE).map(([usage, does]) => [code(`/harnessmith ${usage}`), does]);
  return paragraphs(fault && prose(fault), table(['Comment', 'Answer'], rows));
}
