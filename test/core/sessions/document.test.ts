import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseDocument } from '../../../src/core/sessions/document.ts';

const part = fc.record({ input: fc.jsonValue({ maxDepth: 3 }), id: fc.uuid() });
const layouts = {
  'a line for each value': (parts) => JSON.stringify({ parts }, null, 2),
  'a line for each part': (parts) =>
    `{\n"parts": [\n${parts.map((it) => JSON.stringify(it)).join(',\n')}\n]\n}`,
  'blank lines between values': (parts) =>
    JSON.stringify({ parts }, null, 2).replaceAll('\n', '\n\n'),
};

test.each(Object.entries(layouts))('with %s, a record is at the line of its id', (_name, print) => {
  fc.assert(
    fc.property(fc.uniqueArray(part, { selector: ({ id }) => id, minLength: 1 }), (parts) => {
      const lines = `${print(parts)}\n`.split('\n');
      const { root, lineOf } = parseDocument(lines, 3);
      expect(root.parts.map(lineOf)).toEqual(
        parts.map(({ id }) => 3 + lines.findIndex((line) => line.includes(id))),
      );
    }),
    { seed: 1, numRuns: 50 },
  );
});

test('a key that is a number does not shift the lines', () => {
  const text = '{\n"a": {\n"id": "x"\n},\n"1": [\n0\n]\n}';

  const { root, lineOf } = parseDocument(text.split('\n'), 1);

  expect(lineOf(root.a)).toBe(3);
});
