import { once } from 'node:events';
import type Anthropic from '@anthropic-ai/sdk';
import { zodOutputFormat } from '@anthropic-ai/sdk/helpers/zod';
import { parseJson } from '../core/base/json.ts';
import { type Model, ModelError, type ModelFault, type Question } from '../core/model.ts';
import { checkedAnswer } from './models/answer.ts';
import { modelErrorOf } from './models/api-errors.ts';
import { type Client, clientFor } from './models/clients.ts';
import { promptOf, TIME_LIMIT_MS } from './models/question.ts';
import type { ModelSettings } from './models/settings.ts';

// The model's thinking counts towards this.
const MAX_OUTPUT_TOKENS = 32_000;

const STOP_FAULTS: Partial<Record<Anthropic.StopReason, ModelFault>> = {
  refusal: 'refused',
  max_tokens: 'truncated',
  model_context_window_exceeded: 'truncated',
  schema_enforcement_failed: 'invalid',
};

/** `inputTokens` includes those written to the API's cache and those read from it. */
export type Usage = { inputTokens: number; outputTokens: number };

/** `onUsage` is called for every answer, since a refused or broken one costs tokens too. */
export function anthropicModel(
  settings: ModelSettings,
  onUsage: (usage: Usage) => unknown,
  timeLimitMs = TIME_LIMIT_MS,
): Model {
  let client: Promise<Client> | undefined;

  return async (question) => {
    const { messages } = await (client ??= clientFor(settings));
    const signal = AbortSignal.timeout(timeLimitMs);
    const stream = messages.stream(
      await requestFor(question, question.modelId ?? settings.modelId),
      { signal },
    );
    let usage: Anthropic.Usage | undefined;
    stream.on('streamEvent', (_event, soFar) => (usage = soFar.usage));

    // The signal ends a request and its retries, but not a cloud's search for credentials.
    const timeUp = once(signal, 'abort').then(() => Promise.reject(signal.reason));
    const message = await Promise.race([stream.finalMessage(), timeUp]).catch(modelErrorOf);
    if (usage) await onUsage(totalOf(usage));
    if (message instanceof ModelError) throw message;
    const fault = message.stop_reason && STOP_FAULTS[message.stop_reason];
    if (fault) throw new ModelError(fault);
    const text = message.content.map((block) => (block.type === 'text' ? block.text : '')).join('');
    return checkedAnswer(question, parseJson(text));
  };
}

async function requestFor(
  question: Question<unknown>,
  model: string,
): Promise<Anthropic.MessageCreateParamsNonStreaming> {
  const { prefix, input, answer } = question;
  const content = [cached(prefix ?? ''), { type: 'text' as const, text: input }];
  // Given the format's `parse`, the SDK throws one error for a refusal, a cut and a wrong shape.
  const { type, schema } = zodOutputFormat(answer);
  return {
    model,
    max_tokens: MAX_OUTPUT_TOKENS,
    system: [cached(await promptOf(question))],
    // The API refuses an empty block.
    messages: [{ role: 'user', content: content.filter(({ text }) => text) }],
    output_config: { format: { type, schema } },
  };
}

/** The API may cache the request up to the end of this block. */
function cached(text: string): Anthropic.TextBlockParam {
  return { type: 'text', text, cache_control: { type: 'ephemeral' } };
}

function totalOf(usage: Anthropic.Usage): Usage {
  const inCache = (usage.cache_creation_input_tokens ?? 0) + (usage.cache_read_input_tokens ?? 0);
  return { inputTokens: usage.input_tokens + inCache, outputTokens: usage.output_tokens };
}
