import { z } from 'zod';
import { parseJson } from '../../core/base/json.ts';
import type { Program } from './program.ts';

const count = z.number().catch(0);
const resultSchema = z.object({
  type: z.literal('result'),
  // A failure's `subtype` can still be "success".
  is_error: z.boolean(),
  subtype: z.string().catch(''),
  result: z.string().catch(''),
  api_error_status: z.number().optional().catch(undefined),
  structured_output: z.unknown().optional(),
  usage: z
    .object({
      input_tokens: count,
      cache_creation_input_tokens: count,
      cache_read_input_tokens: count,
      output_tokens: count,
    })
    .optional(),
});

export const claudeProgram: Program = {
  name: 'Claude Code',
  login: 'claude auth login',
  status: ['auth', 'status'],
  variables: { CLAUDE_CODE_MAX_RETRIES: '2' },

  argumentsFor: ({ prompt, schema, modelId = 'sonnet' }) =>
    [
      '--print',
      // No hooks, plugins or CLAUDE.md. `--bare` does that too, but it ignores the person's login.
      '--safe-mode',
      ['--tools', ''],
      '--strict-mcp-config',
      '--disable-slash-commands',
      '--no-session-persistence',
      ['--system-prompt', prompt],
      ['--model', modelId],
      ['--output-format', 'json'],
      ['--json-schema', JSON.stringify(schema)],
    ].flat(),

  read(output) {
    // With the `verbose` setting, the output is a list of messages that ends with the result.
    const { data } = resultSchema.safeParse([parseJson(output)].flat().at(-1));
    if (!data) return undefined;
    const { usage: used, result, subtype, api_error_status: status } = data;
    const usage = used && {
      inputTokens:
        used.input_tokens + used.cache_creation_input_tokens + used.cache_read_input_tokens,
      outputTokens: used.output_tokens,
    };
    if (data.is_error) return { usage, failure: `${status ?? ''} ${result || subtype}` };
    return { usage, said: data.structured_output ?? parseJson(result) };
  },
};
