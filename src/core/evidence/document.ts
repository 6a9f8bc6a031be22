import { visit } from 'jsonc-parser';
import type { JsonRecord } from '../json.ts';
import type { LineOf } from './readers/reader.ts';

export type JsonDocument = { root: unknown; lineOf: LineOf; brokenLine?: number };

/**
 * Parses pretty-printed JSON, noting the line of each object's `id`, or else of its start. What
 * comes before a cut is kept, because piped exports often end early.
 */
export function parseDocument(text: string, firstLine: number): JsonDocument {
  const lines = new WeakMap<object, number>();
  const top: unknown[] = [];
  const open: (unknown[] | JsonRecord)[] = [top];
  let key = '';
  let brokenLine: number | undefined;

  const add = (value: unknown): void => {
    const parent = open.at(-1);
    if (Array.isArray(parent)) parent.push(value);
    else if (parent && key !== '__proto__') parent[key] = value;
  };
  const begin = (value: unknown[] | JsonRecord, line: number): void => {
    add(value);
    open.push(value);
    lines.set(value, firstLine + line);
  };
  try {
    visit(text, {
      onObjectBegin: (_offset, _length, line) => begin({}, line),
      onArrayBegin: (_offset, _length, line) => begin([], line),
      onObjectEnd: () => void open.pop(),
      onArrayEnd: () => void open.pop(),
      onLiteralValue: add,
      onObjectProperty(name, _offset, _length, line) {
        key = name;
        if (name === 'id') lines.set(open.at(-1) ?? top, firstLine + line);
      },
      onError: (_code, _offset, _length, line) => void (brokenLine ??= firstLine + line),
    });
  } catch (error) {
    // Nesting deep enough to overflow the stack is no transcript.
    if (!(error instanceof RangeError)) throw error;
    top.length = 0;
  }
  return { root: top[0], lineOf: (value) => lines.get(value) ?? firstLine, brokenLine };
}
