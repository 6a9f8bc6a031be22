import { clip, oneLine } from '../../core/base/text.ts';

export function statusOf(error: unknown): number | undefined {
  return (error as { status?: number }).status;
}

/** What GitHub said, if it refused a write for a reason that will still hold on a retry. */
export async function whyRefused(write: Promise<unknown>): Promise<string | undefined> {
  try {
    await write;
    return undefined;
  } catch (error) {
    const { message } = error as Error;
    const willPass = rateLimitEnd(error) ?? /too quickly|already exists|suspended/i.test(message);
    if (willPass || ![403, 410, 422].includes(statusOf(error) ?? 0)) throw error;
    return clip(oneLine(message.replace(/ - https?:\S+$/, '')), 300);
  }
}

export async function unlessMissing<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    // The git routes of an empty repository answer 409.
    const status = statusOf(error);
    if (status === 404 || status === 409) return undefined;
    throw error;
  }
}

export function isSuspension(error: unknown): boolean {
  return statusOf(error) === 403 && /suspended/i.test((error as Error).message);
}

/** When to ask again, if an error is one of GitHub's rate limits. */
export function rateLimitEnd(error: unknown): Date | undefined {
  const {
    status,
    message = '',
    response,
  } = error as {
    status?: number;
    message?: string;
    response?: { headers: Record<string, string | undefined> };
  };
  const {
    'retry-after': seconds,
    'x-ratelimit-remaining': remaining,
    'x-ratelimit-reset': reset,
  } = response?.headers ?? {};
  if (
    status !== 429 &&
    !(status === 403 && (seconds || remaining === '0' || /rate limit/i.test(message)))
  )
    return undefined;
  const end = seconds
    ? Date.now() + Number(seconds) * 1000
    : remaining === '0'
      ? Number(reset) * 1000
      : NaN;
  return new Date(Math.max(end || Date.now() + 60_000, Date.now() + 1000));
}
