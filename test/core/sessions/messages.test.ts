import { expect, test } from 'vitest';
import { messagesIn } from '../../../src/core/sessions/messages.ts';
import {
  asks,
  claudeCode,
  jsonLines,
  read,
  says,
  sessions,
  uses,
  works,
} from '../../support/transcripts.ts';

const textsIn = async (...transcripts) =>
  messagesIn(await Promise.all(transcripts.map(read))).map(({ text }) => text);
const afterWork = (...steps) => claudeCode([works('make'), ...steps]);

test.each([
  '/clear',
  '/model opus',
  'yes',
  '! git status',
  'Implement the following plan: add tests',
  'Stop hook feedback: the tests are red',
  '<system_instruction>You are in a workspace.</system_instruction>',
])('%j is no message of a person', async (text) => {
  expect(await textsIn(afterWork(asks(text)))).toEqual([]);
});

test.each(['add tests', '请加测试', '/review the tax code too'])('%j is one', async (text) => {
  expect(await textsIn(afterWork(asks(text)))).toEqual([text]);
});

test('the reason for a rejection counts', async () => {
  const refusal =
    "The user doesn't want to proceed. To tell you how to proceed, the user said:\nuse a branch";
  expect(await textsIn(claudeCode([uses('Bash', { command: 'git push' }, refusal)]))).toEqual([
    'use a branch',
  ]);
});

test('a prompt that is sent again counts once, unless the agent has worked on it', async () => {
  const twice = (between) => textsIn(afterWork(asks('add tests'), between, asks('add tests')));
  expect(await twice(says('API Error: overloaded'))).toHaveLength(1);
  expect(await twice(works('make'))).toHaveLength(2);
});

test('a template is left out, and a short reminder that recurs is not', async () => {
  const template = sessions(3, [asks('You are a reviewer. '.repeat(30)), works('make')]);
  expect(await textsIn(...template)).toEqual([]);
  expect(await textsIn(...sessions(3, [asks('use a branch'), works('make')]))).toHaveLength(3);
});

test('a copy of a session adds nothing', async () => {
  const original = claudeCode([asks('use a branch'), works('make')], { sessionId: 'one' });
  expect(await textsIn(original, original.replaceAll('"one"', '"two"'))).toHaveLength(1);
});

const queued = (operation, content?) => ({
  type: 'queue-operation',
  sessionId: 's',
  operation,
  content,
});
const attached = {
  type: 'attachment',
  sessionId: 's',
  attachment: { type: 'queued_command', prompt: 'not on main' },
};

test.each([
  ['handed to the running turn', [queued('remove')], 1],
  ['repeated as an attachment', [queued('remove'), attached], 1],
  ['taken back', [queued('popAll')], 0],
])('a message typed while the agent works, and %s', async (_how, rows, count) => {
  const work = claudeCode([works('make')], { sessionId: 's' });
  const session = await read(work + jsonLines([queued('enqueue', 'not on main'), ...rows]));
  expect(session.events.filter(({ type }) => type === 'prompt')).toHaveLength(count);
});
