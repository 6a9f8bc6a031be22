import { visit } from 'jsonc-parser';
import type { JsonRecord } from '../base/json.ts';
import { checkCounts, parseBoundedJson } from './bounded-json.ts';
import type { LineOf } from './readers/reader.ts';

const DEEPEST_COUNTED = 100;

export type JsonDocument = { root: unknown; lineOf: LineOf; brokenLine?: number };

/** Parses pretty-printed JSON, noting the line of each object's `id`, or else of its start. */
export function parseDocument(lines: string[], firstLine: number): JsonDocument {
  const text = lines.join('\n');
  const lastLine = firstLine + lines.findLastIndex(Boolean);
  return counted(text, firstLine, lastLine) ?? scanned(text, firstLine);
}

/** The fast path: counts lines, assuming one value per line. Undefined for any other layout. */
function counted(text: string, firstLine: number, lastLine: number): JsonDocument | undefined {
  const root = parseBoundedJson(text);
  const lines = new Map<unknown, number>();
  let line = firstLine;
  const count = (value: unknown, depth: number): void => {
    if (typeof value !== 'object' || value === null || depth > DEEPEST_COUNTED) return;
    const start = line;
    lines.set(value, line);
    for (const [key, child] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
      line++;
      if (key === 'id') lines.set(value, line);
      // `JSON.parse` moves such keys to the front, so the count would be wrong.
      if (typeof key === 'string' && /^\d+$/.test(key)) line = NaN;
      count(child, depth + 1);
    }
    if (line !== start) line++;
  };
  count(root, 0);
  if (root === undefined || line !== lastLine) return undefined;
  return { root, lineOf: (value) => lines.get(value) ?? firstLine };
}

/** The slow path. It keeps what precedes a syntax error, because piped exports often end early. */
function scanned(text: string, firstLine: number): JsonDocument {
  const lines = new WeakMap<object, number>();
  const top: unknown[] = [];
  const open: (unknown[] | JsonRecord)[] = [top];
  let key = '';
  let [containers, values] = [0, 0];
  let brokenLine: number | undefined;

  const add = (value: unknown): void => {
    // This parser reads on after a fault, and so may find more than was counted before.
    checkCounts(containers, ++values);
    const parent = open.at(-1);
    if (Array.isArray(parent)) parent.push(value);
    else if (parent && key !== '__proto__') parent[key] = value;
  };
  const begin = (value: unknown[] | JsonRecord, line: number): void => {
    containers++;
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
