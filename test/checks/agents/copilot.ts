export const copilot = {
  program: '.bin/copilot',

  launch: ({ url, cwd, prompt }) => ({
    args: ['-p', prompt, '--allow-all-tools'],
    env: {
      COPILOT_OFFLINE: 'true',
      COPILOT_AUTO_UPDATE: 'false',
      COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
      COPILOT_PROVIDER_API_KEY: 'dummy-key',
      COPILOT_MODEL: 'gpt-4.1',
    },
    // In a folder that it does not trust, it skips the hooks and says nothing.
    files: { '.copilot/config.json': JSON.stringify({ trustedFolders: [cwd] }) },
  }),

  answer(step, { id, body }) {
    const call = callFor(step);
    const message = call
      ? { role: 'assistant', tool_calls: [{ index: 0, id, type: 'function', function: call }] }
      : { role: 'assistant', content: step.say };
    const choice = { index: 0, finish_reason: call ? 'tool_calls' : 'stop' };
    const usage = { prompt_tokens: 10, completion_tokens: 10, total_tokens: 20 };
    const completion = { id, model: body.model, usage };
    if (!body.stream) return { ...completion, choices: [{ ...choice, message }] };
    return [{ ...completion, choices: [{ ...choice, delta: message }] }, '[DONE]'];
  },
};

function callFor({ shell, write, content }) {
  const call = (name, input) => ({ name, arguments: JSON.stringify(input) });
  if (shell) return call('bash', { command: shell, description: 'Run a command' });
  return write && call('create', { path: write, file_text: content });
}
