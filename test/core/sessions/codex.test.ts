import { expect, test } from 'vitest';
import { callsOf } from '../../../src/core/sessions/session.ts';
import { asks, codex, read } from '../../support/transcripts.ts';

test.each([
  ['{"output":"boom","metadata":{"exit_code":2}}', 'failed', 2],
  ['Exit code: 1\nWall time: 0 seconds\nOutput:\nboom', 'failed', 1],
  ['Process exited with code 0\nOutput:\nExit code: 1', 'ok', 0],
  ['exec_command failed for `rm`: Rejected("policy")', 'denied', undefined],
  ['Command blocked by PreToolUse hook: no', 'blocked', undefined],
  ['apply_patch verification failed: no such lines', 'failed', undefined],
  ['aborted by user after 2s', 'interrupted', undefined],
])('the output %j means %s', async (raw, outcome, exitCode) => {
  expect(callsOf(await read(codex([{ command: 'make', raw }])))).toMatchObject([
    { outcome, exitCode },
  ]);
});

test('the failure of a long command belongs to the command, not to the call that polled it', async () => {
  const session = await read(
    codex([
      { command: 'make', raw: 'Process running with session ID 7\nOutput:\nerror: early\n' },
      {
        tool: 'write_stdin',
        args: { session_id: 7 },
        raw: 'Process exited with code 2\nOutput:\nerror: late',
      },
    ]),
  );

  expect(callsOf(session)).toMatchObject([
    { command: 'make', outcome: 'failed', resultLine: 5, errors: ['error: early', 'error: late'] },
    { tool: 'write_stdin', outcome: 'ok' },
  ]);
});

test('a command given as a list is its script', async () => {
  const step = { tool: 'shell', args: { command: ['bash', '-lc', 'ls -la'] }, raw: '' };

  expect(callsOf(await read(codex([step])))[0].command).toBe('ls -la');
});

test("a forked subagent keeps its own id, although it repeats its parent's header", async () => {
  const source = {
    subagent: { thread_spawn: { parent_thread_id: 'parent', agent_role: 'explorer' } },
  };

  const session = await read(
    codex([], { id: 'child', source }) + codex([asks('Look')], { id: 'parent' }),
  );

  expect(session).toMatchObject({
    id: 'child',
    rootId: 'parent',
    subagent: 'explorer',
    events: [{ author: 'agent' }],
  });
});
