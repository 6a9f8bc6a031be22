import { z } from 'zod';
import { modelFault, type Reader } from '../../core/door.ts';
import { type Model, ModelError, type ModelFault, orModelError } from '../../core/model.ts';
import { type Check, ok, problem } from './check.ts';

const REMEDIES: Partial<Record<ModelFault, string>> = {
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
