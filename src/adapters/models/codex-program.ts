import { z } from 'zod';
import { parseJson } from '../../core/base/json.ts';
import type { Program } from './program.ts';

// Codex has no switch for all tools. One that can only patch files remains, hence the sandbox.
const FEATURES = [
  'hooks',
  'shell_tool',
  'unified_exec',
  'apps',
  'plugins',
  'view_image',
  'image_generation',
  'goals',
  'sleep_tool',
  'tool_suggest',
  'browser_use',
  'computer_use',
];
const SETTINGS = [
  'agents.enabled=false',
  'web_search="disabled"',
  'project_doc_max_bytes=0',
  'approval_policy="never"',
];

const eventSchema = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('item.completed'),
    item: z.object({ type: z.literal('agent_message'), text: z.string() }),
  }),
  z.object({
    type: z.literal('turn.completed'),
    // Here `input_tokens` includes the cached ones.
    usage: z.object({ input_tokens: z.number(), output_tokens: z.number() }),
  }),
  z.object({ type: z.literal('turn.failed'), error: z.object({ message: z.string() }) }),
]);

export const codexProgram: Program = {
  name: 'Codex',
  login: 'codex login',
  status: ['login', 'status'],

  argumentsFor: ({ promptFile, schemaFile, modelId }) =>
    [
      'exec',
      '--ephemeral',
      '--ignore-user-config',
      '--ignore-rules',
      '--skip-git-repo-check',
      ['--sandbox', 'read-only'],
      ...FEATURES.flatMap((feature) => ['--disable', feature]),
      ...SETTINGS.flatMap((setting) => ['-c', setting]),
      ['-c', `model_instructions_file=${JSON.stringify(promptFile)}`],
      ...(modelId ? ['--model', modelId] : []),
      ['--output-schema', schemaFile],
      '--json',
      '-',
    ].flat(),

  read(output) {
    let said: unknown;
    for (const line of output.split('\n')) {
      const event = eventSchema.safeParse(parseJson(line)).data;
      if (event?.type === 'item.completed') said = parseJson(event.item.text);
      if (event?.type === 'turn.failed') return { failure: event.error.message };
      if (event?.type === 'turn.completed') {
        const { input_tokens: inputTokens, output_tokens: outputTokens } = event.usage;
        return { said, usage: { inputTokens, outputTokens } };
      }
    }
    return undefined;
  },
};
