import { z } from 'zod';
import { modelFault, type Reader } from '../../core/door.ts';
import { type Model, ModelError, modelText, orModelError } from '../../core/model.ts';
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

const REMEDIES: Partial<Record<ModelError['fault'], string>> = {
  unauthorised: "Check the key or login, and that its account may use the model's id.",
  rejected: "Check the account's balance and spend limit.",
  busy: "Try again later, and check the account's limits.",
  unreachable: 'Check the network, any proxy, and ANTHROPIC_BASE_URL.',
};
const NO_SCHEMA = 'Use a model, and a gateway if you have one, that supports structured outputs.';

/** Asks one tiny question with a schema, which holds nothing of any repository. Returns its failure. */
export async function ping(model: Model): Promise<ModelError | undefined> {
  const answer = z.object({ word: z.enum(['ready']) });
  const said = await orModelError(model({ job: 'ping', input: 'ready', answer }));
  return said instanceof ModelError ? said : undefined;
}

export function modelCheck(name: string, failure: ModelError | undefined, reader: Reader): Check {
  if (!failure) return ok(`${name} answered a request with a schema.`);
  const remedy = REMEDIES[failure.fault] ?? NO_SCHEMA;
  return problem(`${name} failed. ${modelFault(failure.message, reader)} ${remedy}`);
}
