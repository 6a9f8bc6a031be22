import { createInterface } from 'node:readline';
import { styleText } from 'node:util';
import yoctoSpinner from 'yocto-spinner';
import type { Feedback } from '../adapters/local/discovery.ts';

// The columns that a prompt's frame takes
const GUTTER = 4;

type Style = Parameters<typeof styleText>[0];

/** A file's name or a transcript may hold escapes, on which a terminal would act. */
export function harmless(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, '');
}

export function paint(style: Style, raw: string): string {
  const text = harmless(raw);
  const { FORCE_COLOR, NO_COLOR } = process.env;
  const hasColour = FORCE_COLOR ? FORCE_COLOR !== '0' : process.stdout.isTTY && !NO_COLOR;
  return hasColour ? styleText(style, text, { validateStream: false }) : text;
}

export function printJson(value: object): void {
  // JSON itself escapes only the first 32 control characters.
  const escaped = (it: string): string => `\\u00${it.charCodeAt(0).toString(16)}`;
  console.log(JSON.stringify(value, null, 2).replace(/[\x7f-\x9f]/g, escaped));
}

export function warn(message: string): void {
  console.error(`warning: ${harmless(message)}`);
}

/** Runs `work` with a spinner, where standard error is a terminal, and then prints its warnings. */
export async function withFeedback<T>(work: (feedback: Feedback) => Promise<T>): Promise<T> {
  const spinner = process.stderr.isTTY ? yoctoSpinner().start() : undefined;
  const warnings: string[] = [];
  const show = (step: string): void => {
    if (spinner) spinner.text = harmless(step);
  };
  const confirm = async (question: string): Promise<boolean> => {
    spinner?.stop();
    const isAgreed = await askYesOrNo(question);
    if (isAgreed) spinner?.start();
    return isAgreed;
  };
  const feedback: Feedback = {
    show,
    warnings,
    // A transcript that is pasted into the terminal uses up standard input.
    get confirm() {
      return spinner && process.stdin.isTTY && process.stdin.readable ? confirm : undefined;
    },
  };
  const result = await work(feedback).finally(() => spinner?.stop());
  new Set(warnings).forEach(warn);
  return result;
}

async function askYesOrNo(question: string): Promise<boolean> {
  process.stderr.write(`${question} [y/N] `);
  const lines = createInterface({ input: process.stdin });
  const answer = await new Promise<string>((resolve) => {
    lines.once('line', resolve).once('close', () => resolve(''));
  });
  lines.close();
  return /^y(?:es)?$/i.test(answer.trim());
}

/** Prose broken at spaces to fit the terminal, or 100 columns. */
export function wrap(text: string, indent = ''): string {
  const width = Math.max(
    Math.min((process.stdout.columns || 104) - GUTTER, 100) - indent.length,
    20,
  );
  const lines = harmless(text).match(new RegExp(`\\S.{0,${width - 1}}(?=\\s|$)|\\S+`, 'g')) ?? [];
  return lines.map((line) => indent + line).join('\n');
}
