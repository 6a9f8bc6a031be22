import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { forEachLine } from '../../../src/core/sessions/lines.ts';

test('lines do not depend on where the chunks are cut', async () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'é', '😀', '\u2028', '\n') });
  await fc.assert(
    fc.asyncProperty(text, fc.integer({ min: 1, max: 9 }), async (content, size) => {
      const bytes = Buffer.from(`${content}\n`);
      const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) =>
        bytes.subarray(i * size, (i + 1) * size),
      );
      const lines = [];

      await forEachLine(Readable.from(chunks), (line) => lines.push(line));

      expect(lines).toEqual(content.split('\n'));
    }),
  );
});
