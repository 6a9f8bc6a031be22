import { expect, test } from 'vitest';
import { outline } from '../../../src/core/harness/outline.ts';

test('a deeply nested list hides nothing that follows it', () => {
  const list = Array.from({ length: 12 }, (_, depth) => `${'  '.repeat(depth)}- item`);

  const lines = outline([...list, '', '## Rules', '```', 'make', '```'].join('\n'));

  expect(lines.slice(-4).map(({ kind }) => kind)).toEqual(['heading', 'code', 'code', 'code']);
});
