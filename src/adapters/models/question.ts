import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { isRecord } from '../../core/base/json.ts';
import { ModelError, type Question } from '../../core/model.ts';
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

type JsonSchema = z.core.JSONSchema.JSONSchema;

export function schemaOf({ answer }: Question<unknown>): JsonSchema {
  const { $schema: _dialect, ...schema } = z.toJSONSchema(answer, { io: 'input' });
  return schema;
}

/**
 * A schema as OpenAI's strict mode wants it: objects are closed, every field is required, and there
 * is no `oneOf` or `default`. An optional field may be null instead.
 */
export function strictSchema({ oneOf, default: _default, ...schema }: JsonSchema): JsonSchema {
  const { anyOf = oneOf, items, properties, required } = schema;
  if (anyOf) schema.anyOf = anyOf.map(strictSchema);
  if (isRecord(items)) schema.items = strictSchema(items);
  if (!properties) return schema;

  const fields = Object.entries(properties).map(([name, field]): [string, JsonSchema] => {
    const strict = isRecord(field) ? strictSchema(field) : {};
    if (required?.includes(name)) return [name, strict];
    const others = (strict.anyOf ?? [strict]).filter(({ type }) => type !== 'null');
    return [name, { anyOf: [...others, { type: 'null' }] }];
  });
  const closed = { required: Object.keys(properties), additionalProperties: false };
  return { ...schema, properties: Object.fromEntries(fields), ...closed };
}

/** What a model said, as the question's answer. Throws if it has the wrong shape. */
export function checkedAnswer<T>(question: Question<T>, said: unknown): T {
  const parsed = question.answer.safeParse(mended(said, [schemaOf(question)]));
  if (!parsed.success) throw new ModelError('invalid');
  return parsed.data;
}

/**
 * Undoes two harmless departures from a schema: an enum's value in another letter case, and null
 * for an optional field, which is how a strict schema leaves one out. The value may fit any of
 * `schemas`.
 */
function mended(value: unknown, schemas: unknown[]): unknown {
  const choices = choicesIn(schemas);
  if (typeof value === 'string') {
    const allowed = choices.flatMap((it) => it.enum ?? it.const ?? []);
    if (allowed.includes(value)) return value;
    return allowed.find((it) => String(it).toLowerCase() === value.toLowerCase()) ?? value;
  }
  if (Array.isArray(value)) {
    const items = choices.map((it) => it.items);
    return value.map((item) => mended(item, items));
  }
  if (!isRecord(value)) return value;

  const fields = Object.entries(value).flatMap(([name, field]) => {
    const allowed = choicesIn(choices.map((it) => it.properties?.[name]));
    const isLeftOut = field === null && !allowed.some(({ type }) => type?.includes('null'));
    return isLeftOut ? [] : [[name, mended(field, allowed)]];
  });
  return Object.fromEntries(fields);
}

/** The schemas, with each union replaced by its members. */
function choicesIn(schemas: unknown[]): JsonSchema[] {
  return schemas.filter(isRecord).flatMap((schema: JsonSchema) => {
    const members = schema.anyOf ?? schema.oneOf;
    return members ? choicesIn(members) : [schema];
  });
}
