import { modelText } from '../../core/model.ts';
import { rateLimitEnd, statusOf } from '../github/errors.ts';

/** The worst comes first. `unknown` is for what could not be read. */
export const STATUSES = ['problem', 'unknown', 'note', 'ok'] as const;
export type Check = { status: (typeof STATUSES)[number]; message: string };

export const ok = (message: string): Check => ({ status: 'ok', message });
export const note = (message: string): Check => ({ status: 'note', message });
export const unknown = (message: string): Check => ({ status: 'unknown', message });
export const problem = (message: string): Check => ({ status: 'problem', message });

/** So that a person's first try is over within a minute. */
export const PATIENCE_MS = 45_000;

/** For `.catch`: says why GitHub did not give `subject`. Any other error is a bug, and is thrown. */
export function unread(subject: string, remedy = 'Try again.'): (error: Error) => Check[] {
  return (error) => {
    const [status, until] = [statusOf(error), rateLimitEnd(error)?.toISOString()];
    if (!status && !['AbortError', 'TimeoutError'].includes(error.name)) throw error;
    const said = modelText(error.message.replace(/\.?(?: - https?:\S+)?$/, ''), 200);
    const cause = `Could not read ${subject} (${said}).`;
    if (until) return [unknown(`${cause} GitHub's rate limit is spent until ${until}.`)];
    if (status === 401)
      return [problem(`${cause} Check the token, or APP_ID, PRIVATE_KEY and the clock.`)];
    if (status && status < 500) return [unknown(`${cause} ${remedy}`)];
    return [problem(`${cause} GitHub did not answer. Check the network and GITHUB_API_URL.`)];
  };
}
