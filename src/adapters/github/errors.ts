import { clip, oneLine } from '../../core/base/text.ts';

/** The fields of Octokit's `RequestError` that we read. Other errors lack them. */
type Failure = Error & { status?: number; response?: { headers: Record<string, string> } };

export function statusOf(error: unknown): number | undefined {
  return (error as Failure).status;
}

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return statuses.includes(statusOf(error) ?? 0);
}

/** What GitHub said, if it refused a write for a reason that will still hold on a retry. */
export async function whyRefused(write: Promise<unknown>): Promise<string | undefined> {
  try {
    await write;
    return undefined;
  } catch (error) {
    const { message } = error as Error;
    const willPass = rateLimitEnd(error) ?? /too quickly|already exists|suspended/i.test(message);
    if (willPass || !hasStatus(error, 403, 410, 422)) throw error;
    return clip(oneLine(message.replace(/ - https?:\S+$/, '')), 300);
  }
}

/** Undefined if GitHub answers with one of some statuses, other than for its rate limit. */
export function unless<T>(statuses: number[], request: Promise<T>): Promise<T | undefined> {
  return request.catch((error: unknown): undefined => {
    if (rateLimitEnd(error) || !hasStatus(error, ...statuses)) throw error;
  });
}

/** The git routes of an empty repository answer 409. */
export function unlessMissing<T>(request: Promise<T>): Promise<T | undefined> {
  return unless([404, 409], request);
}

/** When to ask again, if an error is one of GitHub's rate limits. */
export function rateLimitEnd(error: unknown): Date | undefined {
  const { status, message, response } = error as Failure;
  const headers = response?.headers ?? {};
  const seconds = headers['retry-after'];
  const isSpent = headers['x-ratelimit-remaining'] === '0';
  const saysSo = seconds || isSpent || /rate limit/i.test(message);
  if (status !== 429 && !(status === 403 && saysSo)) return undefined;
  const reset = isSpent ? Number(headers['x-ratelimit-reset']) * 1000 : NaN;
  const end = seconds ? Date.now() + Number(seconds) * 1000 : reset;
  return new Date(Math.max(end || Date.now() + 60_000, Date.now() + 1000));
}

/** Ends the work that `withinReserve` waits for. Its cause is when to go on. */
export class ReserveReached extends Error {
  constructor(until: Date) {
    super('The rate limit is nearly spent.', { cause: until });
  }
}

/** A response's data, while a tenth of the hour's requests remains, so that writing never waits. */
export function sparing<T>({ data, headers }: { data: T; headers: Record<string, unknown> }): T {
  const reserve = Number(headers['x-ratelimit-limit'] ?? 5000) / 10;
  if (Number(headers['x-ratelimit-remaining']) < reserve)
    throw new ReserveReached(new Date(Number(headers['x-ratelimit-reset']) * 1000));
  return data;
}

/** The result of some work, or when to go on with it. */
export function withinReserve<T>(work: Promise<T>): Promise<T | Date> {
  return work.catch((error: unknown) => {
    if (error instanceof ReserveReached) return error.cause as Date;
    throw error;
  });
}
