export const claudeCode = {
  // Without its install script, the main package holds only a stub.
  program: `@anthropic-ai/claude-code-linux-${process.arch}/claude`,

  launch: ({ url, prompt }) => ({
    args: ['-p', prompt, '--permission-mode', 'acceptEdits', '--allowedTools', 'Bash,Write'],
    env: {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: 'dummy-key',
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    },
    files: {},
  }),

  answer(step, { id, body }) {
    const call = callFor(step);
    const block = call
      ? { type: 'tool_use', id: `toolu_${id}`, name: call.name, input: {} }
      : { type: 'text', text: '' };
    const delta = call
      ? { type: 'input_json_delta', partial_json: JSON.stringify(call.input) }
      : { type: 'text_delta', text: step.say };
    const usage = { input_tokens: 10, output_tokens: 10 };
    const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model: body.model };
    return [
      { type: 'message_start', message: { ...message, content: [], usage } },
      { type: 'content_block_start', index: 0, content_block: block },
      { type: 'content_block_delta', index: 0, delta },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: call ? 'tool_use' : 'end_turn' }, usage },
      { type: 'message_stop' },
    ];
  },
};

function callFor({ shell, write, content, tool, input }) {
  if (tool) return { name: tool, input };
  if (shell) return { name: 'Bash', input: { command: shell } };
  return write && { name: 'Write', input: { file_path: write, content } };
}
