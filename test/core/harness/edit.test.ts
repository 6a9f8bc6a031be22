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
