import { expect, test } from 'vitest';
import { timeInWords, timeSpentIn } from '../../../src/core/report/time.ts';
import {
  asks,
  claudeCode as transcript,
  jsonLines,
  read,
  says,
} from '../../support/transcripts.ts';

// In each transcript, a call starts at once and ends after 100 seconds.
const at = (second) => ({ timestamp: new Date(Date.UTC(2026, 2, 1, 0, 0, second)).toISOString() });

function claudeCode({ name = 'Bash', permissionMode = 'default', progress = [], sessionId = 's' }) {
  const row = (second, type, content) => ({ ...at(second), type, sessionId, message: { content } });
  return jsonLines([
    { ...row(0, 'user', 'Build it.'), permissionMode },
    row(0, 'assistant', [{ type: 'tool_use', id: 'c', name, input: { command: 'make all' } }]),
    ...progress.map(([second, elapsedTimeSeconds]) => ({
      ...row(second, 'progress', undefined),
      parentToolUseID: 'c',
      data: { type: 'bash_progress', elapsedTimeSeconds },
    })),
    row(100, 'user', [{ type: 'tool_result', tool_use_id: 'c', content: 'Done.' }]),
  ]);
}

function codex(approval_policy, output) {
  const item = (second, payload) => ({ ...at(second), type: 'response_item', payload });
  return jsonLines([
    { ...at(0), type: 'session_meta', payload: { id: 's' } },
    { ...at(0), type: 'turn_context', payload: { approval_policy } },
    item(0, { type: 'function_call', call_id: 'c', name: 'exec_command', arguments: '{}' }),
    item(100, { type: 'function_call_output', call_id: 'c', output }),
  ]);
}

const copilot = jsonLines([
  { ...at(0), type: 'session.start', data: { sessionId: 's' } },
  {
    ...at(0),
    type: 'tool.execution_start',
    data: { toolCallId: 'c', toolName: 'bash', arguments: {} },
  },
  { ...at(90), type: 'permission.completed', data: { toolCallId: 'c' } },
  { ...at(100), type: 'tool.execution_complete', data: { toolCallId: 'c', success: true } },
]);
const unattended = { permissionMode: 'bypassPermissions' };

test.each([
  ['Claude Code may have asked', claudeCode({}), [0, 0, 100]],
  ['Claude Code asks for no approvals', claudeCode(unattended), [100, 0, 0]],
  ['Claude Code logs how long it has run', claudeCode({ progress: [[93, 3]] }), [10, 90, 0]],
  ['it is a question', claudeCode({ ...unattended, name: 'AskUserQuestion' }), [0, 100, 0]],
  ['Codex gives its time', codex('on-request', 'Wall time: 10.0 seconds\nOutput:\n'), [10, 90, 0]],
  ['Codex asks for no approvals', codex('never', 'Done.'), [100, 0, 0]],
  ['Copilot logs the approval', copilot, [10, 90, 0]],
])(
  "a call's time is the tool's only as far as it is known to have run: %s",
  async (_, text, seconds) => {
    const { toolsMs, personMs, unclearMs, slowest } = timeSpentIn([await read(text)]);

    expect([toolsMs, personMs, unclearMs].map((ms) => ms / 1000)).toEqual(seconds);
    expect(slowest[0]?.ms ?? 0).toBe(toolsMs);
  },
);

test("a fork's copy takes no time, and what is unclear is said to be", async () => {
  const sessions = await Promise.all(
    ['s', 'fork'].map((sessionId) => read(claudeCode({ sessionId }))),
  );

  expect(timeInWords(timeSpentIn(sessions))).toMatchInlineSnapshot(
    `"0 ms in tools, 0 ms in the model, 0 ms waiting for a person. Another 2 min went to calls that ran or waited for approval: the transcripts do not say which."`,
  );
});

test("the hours until a finished session is resumed are not the model's", async () => {
  const from = (hour) => ({ sessionId: 's', start: new Date(Date.UTC(2026, 0, 1, hour)) });
  const resumed =
    transcript([asks('Go.'), says('Done.')], from(1)) + transcript([says('Here.')], from(4));

  expect(timeSpentIn([await read(resumed)])).toMatchObject({ modelMs: 1000, totalMs: 1000 });
});
