import { createInterface } from 'node:readline';
import { styleText } from 'node:util';
import { unzip } from 'es-toolkit';
import yoctoSpinner from 'yocto-spinner';
import type { Feedback } from '../adapters/local/discovery.ts';

/** The shared flags. `repository` is --repo, or else the checkout that the person is in. */
export type Options = { repository: string; repo?: string; to?: string; json?: boolean };

// The columns that a prompt's frame takes
const GUTTER = 4;

/** A file's name or a transcript may hold escapes, on which a terminal would act. */
export function harmless(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, '');
}

export function paint(style: Parameters<typeof styleText>[0], text: string): string {
  const { FORCE_COLOR, NO_COLOR } = process.env;
  const hasColour = FORCE_COLOR ? FORCE_COLOR !== '0' : process.stdout.isTTY && !NO_COLOR;
  return hasColour ? styleText(style, harmless(text), { validateStream: false }) : harmless(text);
}

/** A command's result, in the form that was asked for. */
export function print({ json }: { json?: boolean }, data: object, text: string): void {
  if (json) printJson(data);
  else console.log(text);
}

export function printJson(value: object): void {
  // JSON itself escapes only the first 32 control characters.
  const escaped = (it: string): string => `\\u00${it.charCodeAt(0).toString(16)}`;
  console.log(JSON.stringify(value, null, 2).replace(/[\x7f-\x9f]/g, escaped));
}

export function warn(message: string): void {
  console.error(`warning: ${harmless(message)}`);
}

/** Whether a person can type an answer. A transcript that is pasted uses up standard input. */
export function canAsk(): boolean {
  return process.stdin.isTTY && process.stdin.readable;
}

/** Runs `work` with a spinner, where standard error is a terminal, and then prints its warnings. */
export async function withFeedback<T>(work: (feedback: Feedback) => Promise<T>): Promise<T> {
  const spinner = process.stderr.isTTY ? yoctoSpinner().start() : undefined;
  async function confirm(question: string): Promise<boolean> {
    spinner?.stop();
    process.stderr.write(`${question} [y/N] `);
    const lines = createInterface({ input: process.stdin });
    const { value = '' } = await lines[Symbol.asyncIterator]().next();
    lines.close();
    const isAgreed = /^y(?:es)?$/i.test(value.trim());
    if (isAgreed) spinner?.start();
    return isAgreed;
  }
  const feedback: Feedback = {
    show(step) {
      if (spinner) spinner.text = harmless(step);
    },
    warnings: [],
    get confirm() {
      return spinner && canAsk() ? confirm : undefined;
    },
  };
  const result = await work(feedback).finally(() => spinner?.stop());
  new Set(feedback.warnings).forEach(warn);
  return result;
}

/** Prose broken at spaces to fit the terminal, or 100 columns. Later lines are indented as far as `lead`. */
export function wrap(text: string, lead = ''): string {
  const columns = Math.min((process.stdout.columns || 104) - GUTTER, 100);
  const width = Math.max(columns - lead.length, 20);
  const lines = harmless(text).match(new RegExp(`\\S.{0,${width - 1}}(?=\\s|$)|\\S+`, 'g')) ?? [];
  return lead + lines.join(`\n${' '.repeat(lead.length)}`);
}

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
