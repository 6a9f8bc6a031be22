import type { Act } from './rules.ts';

/** What an agent writes to a hook's standard input. Each names these fields its own way. */
export type Payload = Record<string, unknown>;

const SHELL_TOOL = /^(?:bash|powershell|shell|run_shell_command)$/i;
const EDIT_TOOL =
  /^(?:(?:multi|notebook)?edit|write(?:_file)?|create|delete|(?:str)?replace|apply_patch)$/i;
export const PATCH_HEADER = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm;
// How Copilot and Gemini CLI end the output of a command that failed. Codex gives no sign.
const FAILURE = /(?:exit code [1-9]\d*>\s*$|^Exit Code: [1-9])/m;

export function textIn(value: unknown, ...names: string[]): string | undefined {
  const fields = typeof value === 'object' && value !== null ? (value as Payload) : {};
  return names.flatMap((name) => fields[name]).find((field) => typeof field === 'string');
}

/** The tool call in a payload, with paths as the agent gave them. Nothing for other tools. */
export function actOf(payload: Payload): Act | undefined {
  const tool = textIn(payload, 'tool_name', 'toolName') ?? '';
  const input = unpacked(payload.tool_input ?? payload.toolArgs);
  const text = typeof input === 'string' ? input : (textIn(input, 'command', 'input') ?? '');
  if (SHELL_TOOL.test(tool))
    return { type: 'command', command: text, hasFailed: hasFailed(payload) };
  if (!EDIT_TOOL.test(tool) || hasFailed(payload)) return undefined;
  const patched = [...text.matchAll(PATCH_HEADER)].map(([, path = '']) => path.trim());
  const named = textIn(input, 'file_path', 'path', 'notebook_path');
  return { type: 'edit', paths: named ? [named] : patched };
}

/** The answer that makes an agent hold back and shows the reason to its model. */
export function refusalPayload(agent: string, act: Act, reason: string): object {
  if (act.type === 'stop')
    return agent === 'cursor' ? { followup_message: reason } : { decision: 'block', reason };
  const denial = { permissionDecision: 'deny', permissionDecisionReason: reason };
  if (agent === 'copilot') return denial;
  if (agent === 'gemini') return { decision: 'deny', reason };
  if (agent === 'cursor')
    return { permission: 'deny', agent_message: reason, user_message: reason };
  return { hookSpecificOutput: { hookEventName: 'PreToolUse', ...denial } };
}

function hasFailed(payload: Payload): boolean {
  const output =
    textIn(payload.toolResult ?? payload.tool_response, 'textResultForLlm', 'llmContent') ?? '';
  return (
    /failure$/i.test(textIn(payload, 'hook_event_name') ?? '') || FAILURE.test(output.slice(-200))
  );
}

/** Some versions of Copilot send the arguments as JSON inside a string. */
function unpacked(input: unknown): unknown {
  return typeof input === 'string' && input.startsWith('{') ? JSON.parse(input) : input;
}
