import { APIConnectionError, APIError, APIUserAbortError } from '@anthropic-ai/sdk';
import type { Middleware } from '@anthropic-ai/sdk';
import { z } from 'zod';
import { parseJson } from '../../core/base/json.ts';
import { ModelError, type ModelFault } from '../../core/model.ts';

// The clouds' packages give a missing credential no error class of its own.
const NO_CREDENTIALS = /\b(?:AWS|Google OAuth) credentials|could not load credentials/i;

/** Bedrock puts the message at the top of the body, and Vertex may wrap the body in a list. */
const said = z.object({ message: z.string() });
const bodySchema = said.or(z.array(z.object({ error: said })).transform(([it]) => it?.error));

/** A tier's or a contract's spend cap has the status of a rate limit, but lasts for the month. */
const spendCapSchema = z.object({
  error: z.object({
    details: z.object({ error_code: z.string().endsWith('spend_limit_reached') }),
  }),
});

/** What the failure of a request or of its stream means for the question. */
export function modelErrorOf(cause: unknown): ModelError {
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
export const stopAtSpendCap: Middleware = async (request, next) => {
  const response = await next(request);
  if (response.status !== 429) return response;
  const body = await response.text();
  const headers = new Headers(response.headers);
  if (spendCapSchema.safeParse(parseJson(body)).success) headers.set('x-should-retry', 'false');
  return new Response(body, { status: 429, headers });
};
