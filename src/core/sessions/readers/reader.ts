import { z } from 'zod';
import { isRecord, type JsonRecord } from '../../base/json.ts';
import type { Recorder } from '../recorder.ts';
import type { Format } from '../session.ts';

/** The source line of a record, or of an object inside it. */
export type LineOf = (value: object) => number;
export type TakeRecord = (record: JsonRecord, lineOf: LineOf) => void;

/** A new agent is one file of this shape, and one entry in the list in `read-session.ts`. */
export type TranscriptReader = {
  format: Format;
  recognises: (record: JsonRecord) => boolean;
  /** Returns a function that takes each record in turn, and ignores records it does not know. */
  start: (recorder: Recorder) => TakeRecord;
};

/** Agents change their formats often, so a field of an unexpected type counts as absent. */
export function lenient<T>(schema: z.ZodType<T>): z.ZodType<T | undefined> {
  return schema.optional().catch(undefined);
}

export const maybeText = lenient(z.string());
export const maybeNumber = lenient(z.number());
export const maybeFlag = lenient(z.boolean());
export const anyRecord = z.custom<JsonRecord>(isRecord).catch({});

/** A string, or the text of a list of content blocks. */
export const blockText = z
  .union([
    z.string(),
    z
      .array(lenient(z.object({ text: z.string() })))
      .transform((blocks) => blocks.flatMap((block) => block?.text ?? []).join('\n')),
  ])
  .catch('');

/**
 * Parses the records whose `type` a schema names. Most records are of other types, and zod takes
 * longer to describe why it refuses one than to accept one.
 */
export function parserByType<T>(schema: z.ZodType<T>): (record: JsonRecord) => T | undefined {
  const types: ReadonlySet<unknown> | undefined = schema._zod.propValues?.type;
  let [parser, count] = [schema, 0];
  return (record) => {
    if (types?.has(record.type) === false) return undefined;
    // Compiling costs more than it saves on a short transcript.
    if (++count === 200) parser = z.compile(schema);
    return parser.safeParse(record, { jitless: count < 200 }).data;
  };
}

/** The records in a list. They are not copied, because `LineOf` looks them up by identity. */
export function records(list: unknown): JsonRecord[] {
  return Array.isArray(list) ? list.filter(isRecord) : [];
}
