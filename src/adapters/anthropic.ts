import { readFile } from 'node:fs/promises';
import Anthropic, { APIConnectionError, APIError } from '@anthropic-ai/sdk';
import { zodOutputFormat } from '@anthropic-ai/sdk/helpers/zod';
import { parseJson } from '../core/base/json.ts';
import { type Model, ModelError, type ModelFault } from '../core/model.ts';

const DEFAULT_MODEL = 'claude-sonnet-5-6';
const MAX_OUTPUT_TOKENS = 16_000;
const TIMEOUT_MS = 3 * 60 * 1000;

const STOP_FAULTS: Partial<Record<Anthropic.StopReason, ModelFault>> = {
  refusal: 'refused',
  max_tokens: 'truncated',
  model_context_window_exceeded: 'truncated',
  schema_enforcement_failed: 'invalid',
};

export type ModelSettings = { apiKey: string; baseUrl?: string; modelId?: string };

export type Usage = { inputTokens: number; outputTokens: number };

/** `onUsage` is called for every answer, since a refused or truncated one costs tokens too. */
export function anthropicModel(
  { apiKey, baseUrl, modelId = DEFAULT_MODEL }: ModelSettings,
  onUsage: (usage: Usage) => unknown,
): Model {
  // An option that is left undefined would be filled in from the environment.
  const client = new Anthropic({
    apiKey,
    authToken: null,
    baseURL: baseUrl ?? null,
    timeout: TIMEOUT_MS,
  });

  return async ({ job, input, answer }) => {
    // `messages.parse` would throw the same error for a refusal, a cut answer and a wrong shape.
    const message = await client.messages
      .create({
        model: modelId,
        max_tokens: MAX_OUTPUT_TOKENS,
        system: await readFile(new URL(`../../prompts/${job}.md`, import.meta.url), 'utf8'),
        messages: [{ role: 'user', content: input }],
        output_config: { format: zodOutputFormat(answer) },
      })
      .catch((cause: unknown) => {
        throw cause instanceof APIError ? new ModelError(faultOf(cause), { cause }) : cause;
      });

    const { input_tokens: inputTokens, output_tokens: outputTokens } = message.usage;
    await onUsage({ inputTokens, outputTokens });
    const fault = message.stop_reason && STOP_FAULTS[message.stop_reason];
    if (fault) throw new ModelError(fault);
    const text = message.content.map((block) => (block.type === 'text' ? block.text : '')).join('');
    const parsed = answer.safeParse(parseJson(text));
    if (!parsed.success) throw new ModelError('invalid');
    return parsed.data;
  };
}

function faultOf(error: APIError): ModelFault {
  const status = error.status ?? 0;
  if (error instanceof APIConnectionError || status === 408) return 'unreachable';
  if (status === 429 || status >= 500) return 'busy';
  return status >= 401 && status <= 404 ? 'unauthorised' : 'rejected';
}
