import { expect, test } from 'vitest';
import { commandIn } from '../../../src/core/proposals/comment-command.ts';

const UUID = '019f1111-d27a-7000-8000-000000000001';

test.each([
  ['/retro', { name: 'retro' }],
  ['  /HarnessMITH   RETRO  \r\n', { name: 'retro' }],
  ['Thanks!\n/harnessmith audit', { name: 'audit' }],
  ['> quoted\n\n/harnessmith Status.', { name: 'status' }],
  ['/harnessmith', { name: 'help' }],
  ['`a\n/harnessmith mute abc1\nb`\n/harnessmith `help`', { name: 'help' }],
  ['/retro since 7d', { since: '7d', question: undefined }],
  [
    '/retro since 2 weeks, why is `lint` slow?',
    { since: '2 weeks', question: 'why is `lint` slow?' },
  ],
  ['/retro b03b1822:65', { session: 'b03b1822' }],
  [`/retro codex://threads/${UUID}`, { session: UUID }],
  [`/retro <https://example.com/s/${UUID}?x=1>`, { session: UUID }],
  ['/retro?', { name: 'retro' }],
  ['/harnessmith: retro last week\ncc @all', { since: '1 week', question: undefined }],
  ['/retro 7d', { since: '7d' }],
  ['/retro b03b1822 why?', { session: 'b03b1822', question: 'why?' }],
  ['/retro https://github.com/o/r/pull/12', { question: expect.any(String) }],
  ['```\na: 1\n```\n/retro', { paste: undefined }],
  ['/retro lint', { question: 'lint' }],
  ['/retro\n```\n$ make\nno\n```', { paste: '$ make\nno' }],
  ['/harnessmith propose `0B350B7D`', { name: 'propose', id: '0b350b7d' }],
  [
    '/harnessmith rate b03b1822 2 It *guessed*',
    { session: 'b03b1822', rating: 2, remark: 'It *guessed*' },
  ],
  [
    '/harnessmith rate b03b1822 6',
    { name: 'help', fault: expect.stringContaining('rate SESSION 1-5') },
  ],
  ['/harnessmith mute', { name: 'help', fault: expect.stringContaining('mute ID') }],
  ['/harnessmith audti', { name: 'help', fault: 'I do not know `audti`. Did you mean `audit`?' }],
])('%j is a command', (comment, command) => {
  expect(commandIn(comment)).toMatchObject(command);
});

test.each([
  '> /retro',
  '> He wrote:\n/retro',
  '```\n/retro\n```',
  '~~~\n/retro',
  '    /retro',
  '`/retro`',
  '`a\n/retro`',
  '- /retro',
  '<!--\n/retro\n-->',
  '<pre>\n\n/retro\n</pre>',
  '<blockquote>\n\n/retro\n\n</blockquote>',
  '<code>\n/retro\n</code>',
  'Try /retro',
  '**Try** /retro',
  '/retrospective',
  '/harnessmithy',
])('%j is not', (comment) => {
  expect(commandIn(comment)).toBeUndefined();
});
