import { once } from 'node:events';
import { Anthropic, APIError, type Middleware } from '@anthropic-ai/sdk';
import { zodOutputFormat } from '@anthropic-ai/sdk/helpers/zod';
import { z } from 'zod';
import { parseJson } from '../core/base/json.ts';
import { type Model, ModelError, type ModelFault, type Question } from '../core/model.ts';
import { checkedAnswer, MAX_OUTPUT_TOKENS, promptOf, TIME_LIMIT_MS } from './models/question.ts';
import type { ModelSettings } from './models/settings.ts';

// Google Cloud's default organisation policy forbids structured outputs on Vertex.
const FORMAT_FORBIDDEN = /allowedPartnerModelFeatures.*structured_outputs/;
const FENCED = /^```(?:json)?\n([^]*)\n```/m;

const STOP_FAULTS: Partial<Record<Anthropic.StopReason, ModelFault>> = {
  refusal: 'refused',
  max_tokens: 'truncated',
  model_context_window_exceeded: 'truncated',
  schema_enforcement_failed: 'invalid',
};

type Client = { messages: Pick<Anthropic['messages'], 'stream'> };
type Request = Omit<Anthropic.MessageCreateParamsNonStreaming, 'system'> & {
  system: Anthropic.TextBlockParam[];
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
  let isFormatAllowed = true;

  async function send(
    request: Request,
    signal: AbortSignal,
  ): Promise<Anthropic.Message | ModelError> {
    const { messages } = await (client ??= clientFor(settings));
    const stream = messages.stream(request, { signal, middleware: [stopAtSpendCap] });
    let usage: Anthropic.Usage | undefined;
    stream.on('streamEvent', (_event, soFar) => (usage = soFar.usage));

    // The signal ends a request and its retries, but not a cloud's search for credentials.
    const timeUp = once(signal, 'abort').then(() => Promise.reject(signal.reason));
    const message = await Promise.race([stream.finalMessage(), timeUp]).catch(modelErrorOf);
    if (usage) await onUsage(totalOf(usage));
    return message;
  }

  return async (question) => {
    const signal = AbortSignal.timeout(timeLimitMs);
    const request = await requestFor(question, question.modelId ?? settings.modelId);
    let message = isFormatAllowed ? await send(request, signal) : undefined;
    if (!message || (message instanceof ModelError && FORMAT_FORBIDDEN.test(message.detail))) {
      isFormatAllowed = false;
      message = await send(withFormatInWords(request), signal);
    }
    if (message instanceof ModelError) throw message;
    const fault = message.stop_reason && STOP_FAULTS[message.stop_reason];
    if (fault) {
      const { explanation, category } = message.stop_details ?? {};
      throw new ModelError(fault, { detail: [category, explanation].filter(Boolean).join(': ') });
    }
    // Earlier text blocks can be remarks, or attempts that did not match the schema.
    const text = message.content.findLast((block) => block.type === 'text')?.text ?? '';
    return checkedAnswer(question, parseJson(text) ?? parseJson(FENCED.exec(text)?.[1] ?? ''));
  };
}

/** A cloud's package is slow to load, so it is imported only when that cloud is asked. */
async function clientFor(settings: ModelSettings): Promise<Client> {
  if (settings.provider === 'bedrock')
    return new (await import('@anthropic-ai/bedrock-sdk')).AnthropicBedrock();
  if (settings.provider === 'vertex') {
    const { AnthropicVertex } = await import('@anthropic-ai/vertex-sdk');
    return new AnthropicVertex({ region: settings.region });
  }
  // An option that is left undefined would be filled in from the environment.
  const { apiKey, baseUrl = null } = settings;
  return new Anthropic({ apiKey, authToken: null, baseURL: baseUrl });
}

async function requestFor(question: Question<unknown>, model: string): Promise<Request> {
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

function withFormatInWords({ output_config: config, ...request }: Request): Request {
  const text = `Answer with only one JSON object of this schema:\n${JSON.stringify(config?.format?.schema)}`;
  return { ...request, system: [...request.system, cached(text)] };
}

/** The API may cache the request up to the end of this block. */
function cached(text: string): Anthropic.TextBlockParam {
  return { type: 'text', text, cache_control: { type: 'ephemeral' } };
}

function totalOf(usage: Anthropic.Usage): Usage {
  const inCache = (usage.cache_creation_input_tokens ?? 0) + (usage.cache_read_input_tokens ?? 0);
  return { inputTokens: usage.input_tokens + inCache, outputTokens: usage.output_tokens };
}

// The clouds' packages give a missing credential no error class of its own.
const NO_CREDENTIALS = /\b(?:AWS|Google OAuth) credentials|could not load credentials/i;

/** Bedrock puts the message at the top of the body, and Vertex may wrap the body in a list. */
const said = z.object({ message: z.string() });
const bodySchema = said.or(z.array(z.object({ error: said })).transform(([it]) => it?.error));

/** A tier's or a contract's spend cap has the status of a rate limit, but lasts for the month. */
const capped = z.object({ error_code: z.string().endsWith('spend_limit_reached') });
const spendCapSchema = z.object({ error: z.object({ details: capped }) });

/** What the failure of a request or of its stream means for the question. */
function modelErrorOf(cause: unknown): ModelError {
  const { APIConnectionError, APIUserAbortError } = Anthropic;
  const isUnanswered = cause instanceof APIConnectionError || cause instanceof APIUserAbortError;
  if (cause instanceof APIError && !isUnanswered) {
    const detail = cause.apiMessage ?? bodySchema.safeParse(cause.error).data?.message;
    return new ModelError(faultOf(cause), { cause, detail });
  }
  if (!NO_CREDENTIALS.test(String(cause))) return new ModelError('unreachable', { cause });
  const summary = 'No credentials were found for the cloud that MODEL_PROVIDER names';
  return new ModelError('unauthorised', { cause, summary });
}

function faultOf({ status, error }: APIError): ModelFault {
  if (spendCapSchema.safeParse(error).success) return 'rejected';
  // An error in the middle of a stream has no status, and is nearly always an overload.
  if (!status || status === 429 || status >= 500) return 'busy';
  if (status === 408) return 'unreachable';
  if (status === 413) return 'oversized';
  return [401, 403, 404].includes(status) ? 'unauthorised' : 'rejected';
}

/** Keeps the SDK from waiting and retrying after a spend cap. */
const stopAtSpendCap: Middleware = async (request, next) => {
  const response = await next(request);
  if (response.status !== 429) return response;
  const body = await response.text();
  const headers = new Headers(response.headers);
  if (spendCapSchema.safeParse(parseJson(body)).success) headers.set('x-should-retry', 'false');
  return new Response(body, { status: 429, headers });
};
