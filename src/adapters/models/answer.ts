import { isRecord } from '../../core/base/json.ts';
import { ModelError, type Question } from '../../core/model.ts';
import { type JsonSchema, schemaOf } from './question.ts';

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
