import { isRecord } from '../../core/base/json.ts';
import type { JsonSchema } from './question.ts';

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
  return {
    ...schema,
    properties: Object.fromEntries(fields),
    required: Object.keys(properties),
    additionalProperties: false,
  };
}
