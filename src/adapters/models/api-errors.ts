import { APIConnectionError, APIError, APIUserAbortError } from '@anthropic-ai/sdk';
import { z } from 'zod';
import { ModelError } from '../../core/model.ts';

// The clouds' packages give a missing credential no error class of its own.
const NO_CREDENTIALS = /\b(?:AWS|Google OAuth) credentials|could not load credentials/i;

/** Bedrock puts the message at the top of the body, and Vertex may wrap the body in a list. */
const bodySchema = z.union([
  z.object({ message: z.string() }).transform(({ message }) => message),
  z
    .array(z.object({ error: z.object({ message: z.string() }) }))
    .transform(([first]) => first?.error.message),
]);

/** What the failure of a request or of its stream means for the question. */
export function modelErrorOf(cause: unknown): ModelError {
  const isAnswer =
    cause instanceof APIError &&
    !(cause instanceof APIConnectionError || cause instanceof APIUserAbortError);
  if (!isAnswer) {
    if (!NO_CREDENTIALS.test(String(cause))) return new ModelError('unreachable', { cause });
    const summary = 'No credentials were found for the cloud that MODEL_PROVIDER names';
    return new ModelError('unauthorised', { cause, summary });
  }

  const { status } = cause;
  // An error in the middle of a stream has no status, and is nearly always an overload.
  if (!status || status === 429 || status >= 500) return new ModelError('busy', { cause });
  if (status === 408) return new ModelError('unreachable', { cause });
  if (status === 413) return new ModelError('oversized', { cause });
  if (status >= 401 && status <= 404) return new ModelError('unauthorised', { cause });
  const detail = cause.apiMessage ?? bodySchema.safeParse(cause.error).data;
  return new ModelError('rejected', { cause, detail });
}
