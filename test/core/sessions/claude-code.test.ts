import { expect, test } from 'vitest';
import { callsOf } from '../../../src/core/sessions/session.ts';
import {
  asks,
  claudeCode,
  fails,
  jsonLines,
  read,
  says,
  uses,
  works,
  writes,
} from '../../support/transcripts.ts';

const row = (type, content, extra = {}) => ({
  type,
  sessionId: 's',
  message: { content },
  ...extra,
});

test('keeps prompts, replies and calls with their lines, and paths relative to the repository', async () => {
  const steps = [
    asks('Go'),
    fails('cat /work/shop/a.txt', 'cat: a.txt: No such file', 2),
    writes('src/a.ts'),
    says('Done'),
  ];

  const session = await read(claudeCode(steps, { sessionId: 's', gitBranch: 'main' }));

  expect(session).toMatchObject({ format: 'claude-code', id: 's', rootId: 's', branch: 'main' });
  expect(session.events).toMatchObject([
    { type: 'prompt', line: 1, author: 'person', text: 'Go' },
    {
      line: 2,
      resultLine: 3,
      command: 'cat $REPO/a.txt',
      outcome: 'failed',
      exitCode: 2,
      durationMs: 1000,
      errors: ['cat: a.txt: No such file'],
    },
    { line: 4, kind: 'edit', paths: ['src/a.ts'], outcome: 'ok' },
    { type: 'reply', line: 6 },
  ]);
  expect(session.events[2].args).toEqual({});
});

test('only what a person typed is a prompt, also when it was queued or a slash command', async () => {
  const session = await read(
    jsonLines([
      row('user', '<task-notification>done</task-notification>'),
      row('user', 'Stop hook feedback', { isMeta: true }),
      row('user', 'Summary', { isCompactSummary: true }),
      row('user', '[Request interrupted by user]'),
      row('user', '<command-name>/review</command-name><command-args>12</command-args>'),
      {
        type: 'attachment',
        sessionId: 's',
        attachment: { type: 'queued_command', prompt: 'Wait' },
      },
      { type: 'not-invented-yet', sessionId: 's' },
    ]),
  );

  expect(session.events.map(({ text }) => text)).toEqual(['/review 12', 'Wait']);
  expect(session.skippedLines).toEqual([]);
});

const queue = (operation, content?) => ({
  type: 'queue-operation',
  sessionId: 's',
  operation,
  content,
});
const slash = (name) =>
  row('user', `<command-name>${name}</command-name>\n<command-args></command-args>`);
const NOTICE = '{"task_id":"a1","description":"Search the logs","task_type":"local_agent"}';
const TEAMMATE = '<teammate-message teammate_id="tester">The tests are red.</teammate-message>';

// prettier-ignore
test.each([
  ['a queued task notice', [queue('enqueue', NOTICE), queue('remove')]],
  ['a task notice that starts a turn', [queue('enqueue', NOTICE), queue('dequeue'), row('user', NOTICE)]],
  ['a queued report of a task', [queue('enqueue', '<task-notification>done</task-notification>'), queue('remove')]],
  ["a teammate's message", [row('user', TEAMMATE)]],
  ["a teammate's message after a heading", [row('user', `Another session says:\n${TEAMMATE}`)]],
  ["a teammate's queued message", [queue('enqueue', TEAMMATE), queue('remove')]],
  ['/login', [slash('/login'), row('user', '<local-command-stdout>Login successful</local-command-stdout>')]],
  ['a local command that fails', [slash('/mcp'), row('user', '<local-command-stderr>No server</local-command-stderr>')]],
  ['a row that only its origin gives away', [{ ...row('user', 'The build is done'), origin: { kind: 'task-notification' } }]],
  ['/exit', [slash('/exit')]],
])('%s is no prompt of a person', async (_what, rows) => {
  const session = await read(jsonLines([row('user', 'Fix the cart'), ...rows, slash('/review')]));

  expect(session.events.map(({ text }) => text)).toEqual(['Fix the cart', '/review']);
});

test.each(['{"total": 3} is wrong', 'What is a <teammate-message> for?'])(
  '%j is one',
  async (text) => {
    expect((await read(jsonLines([row('user', text)]))).events).toMatchObject([
      { author: 'person', text },
    ]);
  },
);

test('tells a denial and a hook from a failure', async () => {
  const errors = [
    "The user doesn't want to proceed",
    'PreToolUse:Write hook error: no',
    '<tool_use_error>Nope</tool_use_error>',
  ];

  const session = await read(claudeCode(errors.map((error) => uses('Write', {}, error))));

  expect(callsOf(session).map(({ outcome }) => outcome)).toEqual(['denied', 'blocked', 'failed']);
});

test("a subagent has an id of its own and its parent's root", async () => {
  const session = await read(
    claudeCode([asks('Search')], { sessionId: 's', agentId: 'a', isSidechain: true }),
  );

  expect(session).toMatchObject({ id: 's/a', rootId: 's', events: [{ author: 'agent' }] });
});

test('a reply that spans rows is counted once', async () => {
  const part = (output_tokens) => ({
    type: 'assistant',
    sessionId: 's',
    message: {
      id: 'm',
      content: 'Hi',
      usage: { input_tokens: 10, cache_read_input_tokens: 90, output_tokens },
    },
  });

  expect((await read(jsonLines([part(1), part(7)]))).tokens).toEqual({ input: 100, output: 7 });
});

test('every spelling of a Windows checkout is the repository', async () => {
  const command = String.raw`diff D:\shop\a /d/shop/b d:/shop/c D:\shop2\d`;

  const [call] = callsOf(await read(claudeCode([works(command)], { cwd: String.raw`D:\shop` })));

  expect(call.command).toBe(String.raw`diff $REPO\a $REPO/b $REPO/c D:\shop2\d`);
});

test('an error is kept from the middle of output that is cut', async () => {
  const noise = 'compiling\n'.repeat(20_000);

  const [call] = callsOf(
    await read(claudeCode([fails('make', `${noise}error: no linker\n${noise}`)])),
  );

  expect(call.errors).toEqual(['error: no linker']);
  expect(call.output.length).toBeLessThanOrEqual(1200);
});

const complaint = 'cat: b.ts: No such file or directory';
const shown = `denied: Permission denied for Acme\n${complaint}\nconst a = 1;`;

test.each([
  ['cd src && cat a.ts b.ts | head', complaint],
  ['test -f a.ts && cat a.ts', complaint],
  ['find . | xargs cat', complaint],
  ['bash -lc "cat a.ts"', complaint],
  ['git -C web --no-pager diff', ''],
  ['make | head', shown],
  ['out=$(make 2>&1); echo "$out"', shown],
  [String.raw`find . -exec python {} \;`, shown],
  ['$('.repeat(1000), shown],
])("command %# keeps its own output, and not a file's", async (command, output) => {
  const session = await read(claudeCode([works(command, shown)]));

  expect(callsOf(session)).toMatchObject([{ output }]);
});
