import { expect, test } from 'vitest';
import { ownOutputOf } from '../../../src/core/sessions/error-lines.ts';

test.each([
  [
    'gh pr diff 7 --stat | head',
    'unknown flag: --stat\n\nUsage: gh pr diff',
    'unknown flag: --stat',
  ],
  [
    'gh pr view --json id,owner | jq .',
    'Unknown JSON field: "owner"\nid',
    'Unknown JSON field: "owner"',
  ],
  ['cat notes.txt | head', 'unknown flag: --secret\nMore notes', ''],
  ['rg "unknown flag" log.txt', 'unknown flag in the private log', ''],
  ['git diff --stat | head', 'a.txt | 2 +\nunknown flag: --stat', ''],
  ['gh pr diff --stat | head', `unknown flag: --stat ${'and private text '.repeat(9)}`, ''],
])(
  'of what `%s` showed, only a short complaint about its own words is kept (%#)',
  (command, output, kept) => {
    expect(ownOutputOf(command, output)).toBe(kept);
  },
);
