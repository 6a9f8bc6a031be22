import { expect, test } from 'vitest';
import { digestOf } from '../../../src/core/record/story.ts';
import { asks, claudeCode, read, uses, works } from '../../support/transcripts.ts';

const long = () =>
  read(
    claudeCode(Array.from({ length: 120 }, (_, n) => asks(`Step ${n}. ${'word '.repeat(250)}`))),
  );

test("the digest folds looks, keeps a rejection's reason, and says what it cut", async () => {
  const rejection = `The user doesn't want to proceed. ${'Boilerplate. '.repeat(40)} the user said:\nUse the other table`;
  const looks = Array.from({ length: 7 }, (_, n) => works(`cat ${n}.js`, 'secret plans'));

  const [text] = digestOf(
    (await read(claudeCode([...looks, uses('Edit', { file_path: 'a.js' }, rejection)]))).events,
  );

  expect(text.split('\n')).toEqual([
    expect.stringContaining('marks cut text'),
    'looked: cat 0.js · cat 1.js · cat 2.js · cat 3.js · cat 4.js · 2 more',
    '[15] Edit: a.js => denied: the user said: Use the other table',
  ]);
});

test('a very long session is split, and every event is in exactly one part', async () => {
  const parts = digestOf((await long()).events);

  expect(parts.length).toBeGreaterThan(2);
  expect(parts.flatMap((it) => it.match(/^\[\d+\]/gm))).toEqual(
    Array.from({ length: 120 }, (_, n) => `[${n + 1}]`),
  );
  expect(parts[1]).toContain('The first prompt was: Step 0.');
});
