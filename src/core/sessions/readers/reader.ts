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
  /** Returns a function that takes each record in turn, with the recorder at its line and time. */
  start: (recorder: Recorder) => TakeRecord;
  /** A line of JSON without parts that the reader ignores, so that they are not parsed. Empty if it ignores all. */
  neededPart?: (line: string) => string;
};

// Agents change their formats often, so a field of an unexpected type counts as absent. These check
// that much more quickly than a schema does.
export const textIn = (value: unknown): string | undefined =>
  typeof value === 'string' ? value : undefined;
export const numberIn = (value: unknown): number | undefined =>
  Number.isFinite(value) ? Number(value) : undefined;
export const recordIn = (value: unknown): JsonRecord => (isRecord(value) ? value : {});

/** The sum of those values that are numbers. */
export function total(...values: unknown[]): number {
  return values.reduce((sum: number, it) => sum + (numberIn(it) ?? 0), 0);
}

/** A string, or the text of a list of content blocks. */
export function textOfBlocks(content: unknown): string {
  if (typeof content === 'string') return content;
  const texts = records(content).flatMap(({ text }) => textIn(text) ?? []);
  return texts.join('\n');
}

/** The records in a list. They are not copied, because `LineOf` looks them up by identity. */
export function records(list: unknown): JsonRecord[] {
  return Array.isArray(list) ? list.filter(isRecord) : [];
}
