import fc from 'fast-check';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { expect, test } from 'vitest';
import { code, codeBlock, inert, prose } from '../../../src/core/report/quoting.ts';

const PIECES = [
  '`',
  '```',
  '\n',
  ' ',
  '\\',
  'a',
  '@all',
  'fixes #1',
  '<b>',
  '<!--',
  '![x](y)',
  '[x](y)',
  '*',
  '# ',
  '\u200b',
  'http://x.y',
  '1. ',
];
const hostile = fc.string({ unit: fc.constantFrom(...PIECES), minLength: 1 });
const typesIn = (node) => [node.type, ...(node.children ?? []).flatMap(typesIn)];

test('quoted text never becomes Markdown', () => {
  fc.assert(
    fc.property(hostile, (text) => {
      expect(typesIn(fromMarkdown(`x ${code(text)}`))).toEqual([
        'root',
        'paragraph',
        'text',
        'inlineCode',
      ]);
      expect(typesIn(fromMarkdown(codeBlock(text, 'diff')))).toEqual(['root', 'code']);
      expect(['root', 'paragraph', 'text', 'inlineCode']).toEqual(
        expect.arrayContaining(typesIn(fromMarkdown(prose(text)))),
      );
    }),
  );
});

test('even as raw text it mentions nobody, closes nothing and hides nothing', () => {
  expect(inert('@\u200ball fixes #12, GH-3, https://github.com/a/b/issues/4')).toBe(
    '＠all fixes ＃12, GH‑3, https://redirect.github.com/a/b/issues/4',
  );
});
