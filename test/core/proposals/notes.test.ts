import { expect, test } from 'vitest';
import { lineHashes, parted } from '../../../src/core/proposals/notes.ts';

test("a person's table keeps the rule that ours has too", () => {
  const [own, note] = [
    '| a | b |\n| --- | --- |\n| 1 | 2 |',
    '| x | y |\n| --- | --- |\n| 3 | 4 |',
  ];

  expect(parted(`${own}\n\n${note}`, lineHashes(own))).toEqual({ own, notes: ['', note] });
});
