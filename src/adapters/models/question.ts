import { readFile } from 'node:fs/promises';
import type { Question } from '../../core/model.ts';
import { packageFile } from '../package-files.ts';

/** How long one question may take, with every retry. */
export const TIME_LIMIT_MS = 5 * 60 * 1000;

/** The model's thinking counts towards this. */
export const MAX_OUTPUT_TOKENS = 32_000;

export function promptOf({ job }: Question<unknown>): Promise<string> {
  return readFile(packageFile(`prompts/${job}.md`), 'utf8');
}

/** The prefix and the input as one text. */
export function textOf({ prefix, input }: Question<unknown>): string {
  return prefix ? `${prefix}\n${input}` : input;
}
