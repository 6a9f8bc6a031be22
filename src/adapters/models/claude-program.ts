import { z } from 'zod';
import { parseJson } from '../../core/base/json.ts';
import type { ModelFault } from '../../core/model.ts';
import type { Program } from './program.ts';
import { MAX_OUTPUT_TOKENS } from './question.ts';

const count = z.number().catch(0);
const usageSchema = z.object({
  inputTokens: count,
  cacheCreationInputTokens: count,
  cacheReadInputTokens: count,
  outputTokens: count,
});
const resultSchema = z.object({
  type: z.literal('result'),
  // A failure's `subtype` can still be "success".
  is_error: z.boolean(),
  subtype: z.string().catch(''),
  result: z.string().catch(''),
  stop_reason: z.string().catch(''),
  api_error: z.string().catch(''),
  terminal_reason: z.string().catch(''),
  api_error_status: z.number().optional().catch(undefined),
  structured_output: z.unknown().optional(),
  // `usage` leaves out the model that it falls back to after a refusal.
  modelUsage: z.record(z.string(), usageSchema).catch({}),
});

/** The failures that lie in the question, by the word that one of the result's fields has for them. */
const FAULTS: Partial<Record<string, ModelFault>> = {
  refusal: 'refused',
  max_output_tokens: 'truncated',
  prompt_too_long: 'oversized',
  error_max_structured_output_retries: 'invalid',
};

export const claudeProgram: Program = {
  name: 'Claude Code',
  login: 'claude auth login',
  status: ['auth', 'status'],
  variables: {
    CLAUDE_CODE_MAX_RETRIES: '2',
    CLAUDE_CODE_MAX_OUTPUT_TOKENS: String(MAX_OUTPUT_TOKENS),
  },

  argumentsFor: ({ prompt, schema, modelId = 'sonnet' }) =>
    [
      '--print',
      // No hooks, plugins or CLAUDE.md. `--bare` does that too, but it ignores the person's login.
      ['--safe-mode', '--tools', '', '--strict-mcp-config', '--disable-slash-commands'],
      ['--no-session-persistence', '--system-prompt', prompt, '--model', modelId],
      ['--output-format', 'json', '--json-schema', JSON.stringify(schema)],
    ].flat(),

  read(output) {
    // With the `verbose` setting, the output is a list of messages that ends with the result.
    const { data } = resultSchema.safeParse([parseJson(output)].flat().at(-1));
    if (!data) return undefined;
    const { result, subtype, api_error_status: status } = data;
    const usage = { inputTokens: 0, outputTokens: 0 };
    for (const it of Object.values(data.modelUsage)) {
      usage.inputTokens += it.inputTokens + it.cacheCreationInputTokens + it.cacheReadInputTokens;
      usage.outputTokens += it.outputTokens;
    }
    const reasons = [data.stop_reason, data.api_error, data.terminal_reason, subtype];
    const [fault] = reasons.flatMap((it) => FAULTS[it] ?? []);
    if (data.is_error) return { usage, fault, failure: `${status ?? ''} ${result || subtype}` };
    return { usage, said: data.structured_output ?? parseJson(result) };
  },
};
