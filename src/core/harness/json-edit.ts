import {
  findNodeAtLocation,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from 'jsonc-parser';
import { InputError } from '../base/input-error.ts';
import { lineEndAt } from './edit.ts';

/**
 * Adds an item to the list at `path`, creating what is missing. It only inserts text, so comments
 * and layout stay as they were. (`jsonc-parser`'s own `modify` reformats the lines around an edit.)
 */
export function appendToList(text: string, path: string[], item: object): string {
  const root = parseSettings(text);
  const depth =
    [...path.keys(), path.length].findLast((length) =>
      findNodeAtLocation(root, path.slice(0, length)),
    ) ?? 0;
  const parent = findNodeAtLocation(root, path.slice(0, depth)) ?? root;
  const [key, ...below] = path.slice(depth);
  if (parent.type !== (key ? 'object' : 'array')) {
    throw new InputError(
      `"${path.slice(0, depth).join('.')}" should be ${key ? 'an object' : 'a list'}.`,
    );
  }

  const last = parent.children?.at(-1);
  const at = last ? last.offset + last.length : parent.offset + 1;
  const eol = lineEndAt(text, at);
  const unit = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const value = key
    ? below.reduceRight<object>((inner, name) => ({ [name]: inner }), [item])
    : item;
  const json = `${key ? `${JSON.stringify(key)}: ` : ''}${JSON.stringify(value, null, unit)}`;
  const outer = /[ \t]*/.exec(text.slice(text.lastIndexOf('\n', parent.offset) + 1))?.[0] ?? '';
  const block = `\n${json}`.replaceAll('\n', eol + outer + unit);

  const closing = last || /^[ \t]*\r?\n/.test(text.slice(at)) ? '' : eol + outer;
  return text.slice(0, at) + (last ? ',' : '') + block + closing + text.slice(at);
}

/** Removes an item from the list at `path`. It only deletes text, so the layout stays. */
export function removeFromList(text: string, path: string[], index: number): string {
  const list = findNodeAtLocation(parseSettings(text), path);
  const [previous, item, next] = [-1, 0, 1].map((step) => list?.children?.[index + step]);
  if (!list || !item) return text;
  const endOf = ({ offset, length }: Node): number => offset + length;
  if (next) return text.slice(0, item.offset) + text.slice(next.offset);
  if (previous) return text.slice(0, endOf(previous)) + text.slice(endOf(item));
  return `${text.slice(0, list.offset)}[]${text.slice(endOf(list))}`;
}

/** Allows comments and trailing commas, as agents do. `isStrict` refuses them, like the guard. */
export function parseSettings(text: string, { isStrict = false } = {}): Node {
  const errors: ParseError[] = [];
  const root = parseTree(text.replace(/^\uFEFF/, ' '), errors, {
    allowTrailingComma: !isStrict,
    disallowComments: isStrict,
  });
  const [fault] = errors;
  if (root && !fault) return root;
  const line = text.slice(0, fault?.offset).split('\n').length;
  throw new InputError(
    `Line ${line} is not valid JSON (${fault ? printParseErrorCode(fault.error) : 'empty'}).`,
  );
}
