import * as jsonc from 'jsonc-parser';
import { InputError } from '../base/input-error.ts';
import { lineEndAt } from './outline.ts';

/**
 * Adds an item to the list at `path`, creating what is missing. It only inserts text, so comments
 * and layout stay as they were. (`jsonc-parser`'s own `modify` reformats the lines around an edit.)
 */
export function appendToList(text: string, path: string[], item: object): string {
  const root = parseSettings(text);
  const nodeAt = (length: number): jsonc.Node | undefined =>
    jsonc.findNodeAtLocation(root, path.slice(0, length));
  const depth = [...path.keys(), path.length].findLast(nodeAt) ?? 0;
  const parent = nodeAt(depth) ?? root;
  const [key, ...below] = path.slice(depth);
  const [type, inWords] = key ? ['object', 'an object'] : ['array', 'a list'];
  if (parent.type !== type)
    throw new InputError(`"${path.slice(0, depth).join('.')}" should be ${inWords}.`);

  const last = parent.children?.at(-1);
  const at = last ? last.offset + last.length : parent.offset + 1;
  const eol = lineEndAt(text, at);
  const unit = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const value = below.reduceRight<object>((inner, name) => ({ [name]: inner }), [item]);
  const json =
    (key ? `${JSON.stringify(key)}: ` : '') + JSON.stringify(key ? value : item, null, unit);
  const outer = /[ \t]*/.exec(text.slice(text.lastIndexOf('\n', parent.offset) + 1))?.[0] ?? '';
  const block = `\n${json}`.replaceAll('\n', eol + outer + unit);

  const closing = last || /^[ \t]*\r?\n/.test(text.slice(at)) ? '' : eol + outer;
  return text.slice(0, at) + (last ? ',' : '') + block + closing + text.slice(at);
}

/** Removes an item from the list at `path`. It only deletes text, so the layout stays. */
export function removeFromList(text: string, path: string[], index: number): string {
  const list = jsonc.findNodeAtLocation(parseSettings(text), path);
  const [previous, item, next] = [-1, 0, 1].map((step) => list?.children?.[index + step]);
  if (!list || !item) return text;
  const endOf = ({ offset, length }: jsonc.Node): number => offset + length;
  if (next) return text.slice(0, item.offset) + text.slice(next.offset);
  if (previous) return text.slice(0, endOf(previous)) + text.slice(endOf(item));
  return `${text.slice(0, list.offset)}[]${text.slice(endOf(list))}`;
}

/** Allows comments and trailing commas, as agents do. `isStrict` refuses them, like the guard. */
export function parseSettings(text: string, { isStrict = false } = {}): jsonc.Node {
  const errors: jsonc.ParseError[] = [];
  const options = { allowTrailingComma: !isStrict, disallowComments: isStrict };
  const root = jsonc.parseTree(text.replace(/^\uFEFF/, ' '), errors, options);
  const [fault] = errors;
  if (root && !fault) return root;
  const line = text.slice(0, fault?.offset).split('\n').length;
  const cause = fault ? jsonc.printParseErrorCode(fault.error) : 'empty';
  throw new InputError(`Line ${line} is not valid JSON (${cause}).`);
}
