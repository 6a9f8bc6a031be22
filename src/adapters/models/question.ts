import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { shortHash } from '../../core/base/text.ts';
import type { Question } from '../../core/model.ts';
import { packageFile } from '../package-files.ts';

/** How long one question may take, with every retry. */
export const TIME_LIMIT_MS = 5 * 60 * 1000;

/** The model's thinking counts towards this. */
export const MAX_OUTPUT_TOKENS = 32_000;

export type JsonSchema = z.core.JSONSchema.JSONSchema;

export function promptOf({ job }: Question<unknown>): Promise<string> {
  return readFile(packageFile(`prompts/${job}.md`), 'utf8');
}

/** The prefix and the input as one text. */
export function textOf({ prefix, input }: Question<unknown>): string {
  return prefix ? `${prefix}\n${input}` : input;
}

export function schemaOf({ answer }: Question<unknown>): JsonSchema {
  const { $schema: _dialect, ...schema } = z.toJSONSchema(answer, { io: 'input' });
  return schema;
}

/** A hash of everything that could change the answer. */
export async function keyOf(question: Question<unknown>, modelName: string): Promise<string> {
  const { prefix = '', input, modelId = modelName } = question;
  const parts = [await promptOf(question), modelId, prefix, input, schemaOf(question)];
  return shortHash(JSON.stringify(parts), 32);
}
