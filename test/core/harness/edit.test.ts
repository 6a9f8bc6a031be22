import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyEdit } from '../../../src/core/harness/edit.ts';

const add = (text, withinBytes) =>
  applyEdit({ kind: 'add', path: 'AGENTS.md', rule: 'New.', withinBytes }, text);
const amend = (text, line = 1) =>
  applyEdit({ kind: 'amend', path: 'AGENTS.md', line, before: 'Old', after: 'New' }, text);
const SECTION = '## Project-local rules\n\n';

test.each([
  ['a new file', undefined, `${SECTION}- New.\n`],
  ['a file without the section', '# A\n', `# A\n\n${SECTION}- New.\n`],
  ['a file without a final newline', '# A', `# A\n\n${SECTION}- New.`],
  ['a CRLF file', '# A\r\n', '# A\r\n\r\n## Project-local rules\r\n\r\n- New.\r\n'],
  [
    'the existing list',
    `${SECTION}- One\n  more\n\n## B\n`,
    `${SECTION}- One\n  more\n- New.\n\n## B\n`,
  ],
  [
    'a file whose heading is only an example',
    '```\n## Project-local rules\n```\n',
    `\`\`\`\n## Project-local rules\n\`\`\`\n\n${SECTION}- New.\n`,
  ],
  [
    'a file that ends in an open lock',
    '# A\n\n## B\n<!-- LOCKED -->\n',
    `# A\n\n${SECTION}- New.\n\n## B\n<!-- LOCKED -->\n`,
  ],
])('adds a rule to %s', (_what, text, expected) => {
  expect(add(text)).toBe(expected);
});

test('a rule lands within the bytes that the agent reads', () => {
  const long = `## Long\n\n${'words '.repeat(100)}\n`;

  expect(add(`# A\n\n${long}`, 200)).toBe(`# A\n\n${SECTION}- New.\n\n${long}`);
});

test('an amendment follows its line when the file has changed, and takes the nearest copy', () => {
  expect(amend('\uFEFFOld\r\nx\r\nx\r\nOld', 3)).toBe('\uFEFFOld\r\nx\r\nx\r\nNew');
});

test('an amendment has no place when its line is gone or locked', () => {
  expect(amend('Other\n')).toBeUndefined();
  expect(amend('<!-- LOCKED by us -->\nOld\n<!-- END LOCKED -->\n')).toBeUndefined();
});

test('a rule that is there already is not added again', () => {
  expect(add(`${SECTION}- New.\n`)).toBeUndefined();
});

const ROWS = [
  '',
  'Old',
  '- item',
  '  more',
  '# Top',
  '## Part',
  '## Project-local rules',
  '```',
  '> é😀',
  '<!-- LOCKED x -->',
  '<!-- END LOCKED -->',
];
const anyFile = fc
  .tuple(
    fc.constantFrom('', '\uFEFF'),
    fc.array(fc.tuple(fc.constantFrom(...ROWS), fc.constantFrom('\n', '\r\n')), { size: 'medium' }),
    fc.constantFrom('', 'Old'),
  )
  .map(([bom, rows, last]) => bom + rows.flat().join('') + last);
const lockedParts = (text) => text.match(/<!-- LOCKED[^]*?(<!-- END LOCKED -->|$)/g);

test('an addition only inserts its own lines, in one place, and never in a LOCKED block', () => {
  fc.assert(
    fc.property(anyFile, (text) => {
      const result = add(text);
      fc.pre(result !== undefined);
      const length = result.length - text.length;
      const start = [...Array(text.length + 1).keys()].find(
        (at) => result.slice(0, at) + result.slice(at + length) === text,
      );

      expect(
        result
          .slice(start, start + length)
          .replace('## Project-local rules', '')
          .trim(),
      ).toBe('- New.');
      expect(lockedParts(result)).toEqual(lockedParts(text));
    }),
  );
});

test('an amendment changes only its line, and never in a LOCKED block', () => {
  fc.assert(
    fc.property(anyFile, fc.nat(30), (text, line) => {
      const result = amend(text, line);
      fc.pre(result !== undefined);

      expect(result.split('New')).toHaveLength(2);
      expect(result.replace('New', 'Old')).toBe(text);
      expect(lockedParts(result)).toEqual(lockedParts(text));
    }),
  );
});
