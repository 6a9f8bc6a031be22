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
  /** A line of JSON without parts that the reader ignores, so that they are not parsed. Empty if it ignores all. */
  neededPart?: (line: string) => string;
};

/** Agents change their formats often, so a field of an unexpected type counts as absent. */
export function lenient<T>(schema: z.ZodType<T>): z.ZodType<T | undefined> {
  return schema.optional().catch(undefined);
}

export const maybeText = lenient(z.string());
export const maybeNumber = lenient(z.number());
export const maybeFlag = lenient(z.boolean());
export const anyRecord = z.custom<JsonRecord>(isRecord).catch({});

// Most of a transcript's lines are read with these three, which are much quicker than zod.
export const textIn = (value: unknown): string | undefined =>
  typeof value === 'string' ? value : undefined;
export const recordIn = (value: unknown): JsonRecord => (isRecord(value) ? value : {});

/** A string, or the text of a list of content blocks. */
export function textOfBlocks(content: unknown): string {
  return (
    textIn(content) ??
    records(content)
      .flatMap(({ text }) => textIn(text) ?? [])
      .join('\n')
  );
}
export const blockText = z.unknown().optional().transform(textOfBlocks);

/** The records in a list. They are not copied, because `LineOf` looks them up by identity. */
export function records(list: unknown): JsonRecord[] {
  return Array.isArray(list) ? list.filter(isRecord) : [];
}
