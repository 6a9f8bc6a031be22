import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';

const SAMPLES = {
  uri: 'https://github.example/',
  'uri-template': 'https://github.example/',
  'date-time': '2026-01-01T00:00:00Z',
  email: 'dev@example.com',
};
let published;

function schemas() {
  if (published) return published;
  const path = createRequire(import.meta.url).resolve(
    '@octokit/openapi-webhooks/generated/api.github.com.json',
  );
  const { components } = JSON.parse(readFileSync(path, 'utf8'));
  const ajv = addFormats(
    new Ajv2020({
      strict: false,
      validateSchema: false,
      logger: false,
      inlineRefs: false,
      code: { optimize: false },
    }),
  );
  return (published = { all: components.schemas, ajv: ajv.addSchema({ components }, 'github') });
}

/** What a test gives, with every other required field filled in. It throws unless GitHub's schema accepts it. */
export function webhookPayload(event, fields) {
  const { all, ajv } = schemas();
  const name = ['webhook', event, fields.action].filter(Boolean).join('-').replaceAll('_', '-');
  const payload = filled(all[name], JSON.parse(JSON.stringify(fields)));
  if (!ajv.validate(`github#/components/schemas/${name}`, payload))
    throw new Error(`${name}: ${ajv.errorsText()}`);
  return payload;
}

function filled(schema, given) {
  if (schema.$ref) return filled(schemas().all[schema.$ref.split('/').at(-1)], given);
  if (schema.allOf) return schema.allOf.reduce((value, part) => filled(part, value), given);
  const choices = schema.oneOf ?? schema.anyOf;
  if (choices && !schema.properties)
    return filled(
      choices.find(({ type }) => type !== 'null'),
      given,
    );
  const types = [schema.type ?? 'object'].flat();
  if (given === null || (given !== undefined && typeof given !== 'object')) return given;
  if (Array.isArray(given)) return given.map((item) => filled(schema.items ?? {}, item));
  if (given === undefined && schema.enum) return schema.enum[0];
  if (given === undefined && types[0] !== 'object') {
    return {
      string: SAMPLES[schema.format] ?? 'x',
      integer: 1,
      number: 1,
      boolean: false,
      array: [],
      null: null,
    }[types[0]];
  }
  const names = new Set([...(schema.required ?? []), ...Object.keys(given ?? {})]);
  const field = (name) =>
    schema.properties?.[name]
      ? filled(schema.properties[name], given?.[name])
      : (given?.[name] ?? null);
  return Object.fromEntries([...names].map((name) => [name, field(name)]));
}
