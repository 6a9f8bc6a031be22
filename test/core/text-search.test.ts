import fc from 'fast-check';
import { expect, test } from 'vitest';
import { searchAmong } from '../../src/core/base/text-search.ts';

test('a search leaves out what lacks a word', () => {
  const search = searchAmong(['npm test', 'cargo build', 'PNPM Test'], (it) => [it]);

  expect(search('npm*test')).toEqual(['npm test', 'PNPM Test']);
});

test('a search never loses a text that holds what is looked for', () => {
  const text = fc.string({
    unit: fc.constantFrom(...'abcXYZ é日@[*1\n'.split('')),
    size: 'medium',
  });
  fc.assert(
    fc.property(text, fc.nat(20), fc.nat(20), (whole, start, length) => {
      const piece = whole.slice(start, start + length).toLowerCase();

      expect(searchAmong([whole], (it) => ['other', it])(piece)).toEqual([whole]);
    }),
  );
});
