export const codex = {
  program: '.bin/codex',

  launch: ({ url, cwd, prompt }) => ({
    // Its sandbox makes .git read-only. Hooks would otherwise wait for a person's approval.
    args: ['exec', '-s', 'danger-full-access', '--dangerously-bypass-hook-trust', prompt],
    env: { SCRIPTED_KEY: 'dummy-key' },
    files: {
      '.codex/config.toml': `
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = { plugins = false, apps = false, daemon_auto_start = false }

[model_providers.scripted]
name = "Scripted"
base_url = "${url}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"

[projects.${JSON.stringify(cwd)}]
trust_level = "trusted"
`,
    },
  }),

  answer(step, { id }) {
    const call = callFor(step);
    // The default model has one tool, which calls the others from JavaScript.
    const item = call
      ? { type: 'custom_tool_call', call_id: id, name: 'exec', input: `text(await tools.${call})` }
      : { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: step.say }] };
    const usage = { input_tokens: 10, output_tokens: 10, total_tokens: 20 };
    return [
      { type: 'response.created', response: { id } },
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response: { id, usage } },
    ];
  },
};

function callFor({ shell, write, content }) {
  // A login shell would replace the PATH.
  if (shell) return `exec_command(${JSON.stringify({ cmd: shell, login: false })})`;
  if (!write) return undefined;
  const lines = content.replace(/\n$/, '').replace(/^/gm, '+');
  const patch = `*** Begin Patch\n*** Add File: ${write}\n${lines}\n*** End Patch`;
  return `apply_patch(${JSON.stringify(patch)})`;
}
