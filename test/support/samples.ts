import { asks, claudeCode, codex, fails, jsonLines, says } from './transcripts.ts';

// The same small session as each agent would write it: a prompt, `make` failing, and a reply.
const steps = [asks('Build it'), fails('make', 'error: no linker', 2), says('It fails.')];
const text = (value) => [{ type: 'text', text: value }];
const pretty = (value) => `${JSON.stringify(value, null, 2)}\n`;
const cwd = '/work/shop';

const geminiCall = {
  id: 'c',
  name: 'run_shell_command',
  args: { command: 'make' },
  status: 'success',
  result: [
    { functionResponse: { response: { output: 'Output: error: no linker\nExit Code: 2' } } },
  ],
};
const geminiMessages = [
  { id: '1', type: 'user', content: [{ text: 'Build it' }] },
  { id: '2', type: 'gemini', content: '', toolCalls: [geminiCall] },
  { id: '3', type: 'gemini', content: 'It fails.' },
];
const geminiHeader = { sessionId: 's', projectHash: 'abc' };
const script = 'text(await tools.exec_command({cmd: "make"}))';
const envelope = (type, payload) => ({ type, payload });

export const SAMPLES = {
  'claude-code lines': claudeCode(steps),
  'claude-code action': pretty([
    { type: 'system', subtype: 'init', session_id: 's', cwd },
    ...claudeCode(steps)
      .trim()
      .split('\n')
      .map((line) => ({ ...JSON.parse(line), sessionId: undefined, session_id: 's' })),
  ]),
  'codex rollout': codex(steps),
  'codex first layout': jsonLines([
    { id: 's', timestamp: '2025-09-01T00:00:00Z', instructions: null },
    { record_type: 'state' },
    {
      type: 'message',
      role: 'user',
      content: text(`<environment_context><cwd>${cwd}</cwd></environment_context>`),
    },
    { type: 'message', role: 'user', content: text('Build it') },
    { type: 'function_call', call_id: 'c', name: 'shell', arguments: '{"command":["make"]}' },
    {
      type: 'function_call_output',
      call_id: 'c',
      output: '{"output":"error: no linker","metadata":{"exit_code":2}}',
    },
    { type: 'message', role: 'assistant', content: text('It fails.') },
  ]),
  'codex code mode': jsonLines([
    envelope('session_meta', { id: 's', cwd }),
    envelope('event_msg', {
      type: 'item_completed',
      item: { type: 'UserMessage', content: text('Build it') },
    }),
    envelope('response_item', {
      type: 'custom_tool_call',
      call_id: 'c',
      name: 'exec',
      input: script,
    }),
    envelope('event_msg', {
      type: 'item_completed',
      item: { type: 'CommandExecution', exit_code: 2, aggregated_output: 'error: no linker' },
    }),
    envelope('response_item', {
      type: 'custom_tool_call_output',
      call_id: 'c',
      output: text('Script completed\nOutput:\n'),
    }),
    envelope('response_item', { type: 'message', role: 'assistant', content: text('It fails.') }),
  ]),
  'copilot events': jsonLines([
    { type: 'session.start', data: { sessionId: 's', context: { cwd } } },
    { type: 'user.message', data: { content: 'Build it' } },
    {
      type: 'tool.execution_start',
      data: { toolCallId: 'c', toolName: 'bash', arguments: { command: 'make' } },
    },
    {
      type: 'tool.execution_complete',
      data: {
        toolCallId: 'c',
        success: true,
        result: { content: 'error: no linker\n<exited with exit code 2>' },
      },
    },
    { type: 'assistant.message', data: { content: 'It fails.' } },
    { type: 'hook.end', data: { hookType: 'agentStop', output: { reason: 'Go on' } } },
    { type: 'user.message', data: { content: 'Go on' } },
  ]),
  'gemini document': pretty({ ...geminiHeader, messages: geminiMessages }),
  'gemini log': jsonLines([
    geminiHeader,
    geminiMessages[0],
    { ...geminiMessages[1], toolCalls: [] },
    ...geminiMessages.slice(1),
    geminiMessages[2],
  ]),
  'opencode export': pretty({
    info: { id: 's', directory: cwd },
    messages: [
      { info: { role: 'user' }, parts: text('Build it') },
      {
        info: { role: 'assistant' },
        parts: [
          {
            type: 'tool',
            tool: 'bash',
            callID: 'c',
            state: {
              status: 'completed',
              input: { command: 'make' },
              output: 'error: no linker',
              metadata: { exit: 2 },
            },
          },
          ...text('It fails.'),
        ],
      },
    ],
  }),
  'pi log': jsonLines([
    { type: 'session', id: 's', cwd },
    { type: 'message', message: { role: 'user', content: text('Build it') } },
    {
      type: 'message',
      message: {
        role: 'assistant',
        content: [{ type: 'toolCall', id: 'c', name: 'bash', arguments: { command: 'make' } }],
      },
    },
    {
      type: 'message',
      message: {
        role: 'toolResult',
        toolCallId: 'c',
        isError: true,
        content: text('error: no linker\nCommand exited with code 2'),
      },
    },
    { type: 'message', message: { role: 'assistant', content: text('It fails.') } },
  ]),
  'text of /export':
    '❯ Build it\n\n⏺ Bash(make)\n  ⎿  Error: Exit code 2\n     error: no linker\n\n⏺ It fails.\n',
  'text of SpecStory': [
    '_**User (2026-03-01)**_\n\nBuild it\n\n---\n\n_**Agent (2026-03-01)**_\n',
    '<tool-use data-tool-type="shell" data-tool-name="Bash"><details>\n<summary>Tool use</summary>\n',
    '`make`\n\n```text\nExit code 2\nerror: no linker\n```\n</details></tool-use>\n\nIt fails.\n',
  ].join('\n'),
};

/** Cursor records no results. */
export const CURSOR_SAMPLE = jsonLines([
  { role: 'user', message: { content: text('<user_query>Build it</user_query>') } },
  {
    role: 'assistant',
    message: { content: [{ type: 'tool_use', name: 'Shell', input: { command: 'make' } }] },
  },
]);
