import { expect, test } from 'vitest';
import { checkpointsNamedIn } from '../../../src/core/sessions/checkpoints.ts';
import { readCheckpoint } from '../../../src/core/sessions/read-checkpoint.ts';
import { readSession } from '../../../src/core/sessions/read-session.ts';
import { callsOf } from '../../../src/core/sessions/session.ts';
import { checkpoint } from '../../support/checkpoints.ts';
import { asks, claudeCode, jsonLines, says, writes } from '../../support/transcripts.ts';

/** Here a file's hash is its content. */
async function read({ id, entries }, sizeOf = ({ content }) => content.length) {
  const files = entries.map((it) => ({ path: it.path, sha: it.content, size: sizeOf(it) }));
  const [sessions, warnings] = [[], []];
  await readCheckpoint(
    { id, files, place: '' },
    {
      source: { blob: (content) => [Buffer.from(content)] },
      largest: new Map(),
      read: readSession,
      keep: (session) => sessions.push(session),
      warn: (warning) => warnings.push(warning),
    },
  );
  return { sessions, warnings };
}

test('chunks are joined in order, at a line break, and subagents are read', async () => {
  const whole = claudeCode([asks('One'), says('Two'), asks('Three')], { sessionId: 's' });
  const [first, second, third] = whole.split('\n');
  const files = {
    '0/full.jsonl.002': third,
    '0/full.jsonl.001': second,
    '0/full.jsonl': first,
    '0/transcript.jsonl': 'compact',
    'tasks/toolu_1/agent-a1.jsonl': claudeCode([asks('Look')], { sessionId: 's', agentId: 'a1' }),
  };

  const { sessions, warnings } = await read(checkpoint([whole], { files }));

  expect([warnings, sessions.map(({ id }) => id)]).toEqual([[], ['s', 's/a1']]);
  expect(sessions[0].events.map(({ line, text }) => [line, text]).join()).toBe(
    '1,One,2,Two,3,Three',
  );
});

test.each([
  ['/work/shop', 'web/cart.ts', '.'],
  ['/work/shop/web', 'web/cart.ts', 'web'],
  ['/work/shop', 'shop/cart.py', '.'],
])('a session in %s that edits %s has paths from the top', async (cwd, path, folder) => {
  const transcript = claudeCode([writes(path)], { cwd });

  const [session] = (await read(checkpoint([transcript], { touched: [path] }))).sessions;

  expect([session.cwd, callsOf(session)[0].paths]).toEqual([folder, [path]]);
});

test("a transcript that states no id gets Entire's", async () => {
  const cursor = jsonLines([
    { role: 'user', message: { content: [{ type: 'text', text: 'Hi' }] } },
  ]);
  const saved = checkpoint([cursor]);

  expect((await read(saved)).sessions).toMatchObject([{ id: `session-${saved.id}` }]);
});

test('a transcript that is too large or no transcript stops no other', async () => {
  const saved = checkpoint([claudeCode([asks('Huge')]), '$ ls\nhello', claudeCode([asks('Fine')])]);

  const { sessions, warnings } = await read(saved, ({ path }) =>
    path === '0/full.jsonl' ? 3e8 : 9,
  );

  expect(sessions).toMatchObject([{ events: [{ text: 'Fine' }] }]);
  expect(warnings).toEqual([
    '0/full.jsonl is left out. It is larger than the limit of 256 MB.',
    "1/full.jsonl is left out. It is no known agent's transcript.",
  ]);
});

test('trailers are found anywhere in a squash, but not in a sentence', () => {
  const ids = ['a3b2c4d5e6f7', '01KX3M5Q7R9T1V3W5Y7Z9B1D3F'];
  const trailers = ids.map((id) => `    Entire-Checkpoint: ${id}\r\n`).join('\n');

  expect(checkpointsNamedIn(`Fix Entire-Checkpoint: 0123456789ab\n\n${trailers}`)).toEqual(ids);
});
