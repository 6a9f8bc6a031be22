import { z } from 'zod';
import { parseJson } from '../../core/base/json.ts';
import { shortHash } from '../../core/base/text.ts';
import { isFinalFault, type Model, ModelError, orModelError } from '../../core/model.ts';
import { promptOf, schemaOf } from './question.ts';

export type KeptAnswer = { json: string } | { fault: ModelError['fault']; detail?: string };

/** Where answers are kept. `get` may return anything, since another release may have written it. */
type AnswerShelf = {
  get: (key: string) => Promise<unknown>;
  put: (key: string, answer: KeptAnswer, job: string) => Promise<unknown>;
};

const keptSchema = z.object({ json: z.string(), fault: z.string(), detail: z.string() }).partial();

/** A model that is asked each question once, so that a rerun costs nothing and decides the same. */
export function withKeptAnswers(model: Model, modelName: string, shelf: AnswerShelf): Model {
  return async (question) => {
    // The key holds everything that could change the answer.
    const { prefix = '', input, modelId = modelName } = question;
    const parts = [await promptOf(question), modelId, prefix, input, schemaOf(question)];
    const key = shortHash(JSON.stringify(parts), 32);
    const { json, fault, detail } =
      keptSchema.safeParse(question.isFresh ? {} : await shelf.get(key)).data ?? {};
    if (fault && fault !== 'invalid' && isFinalFault(fault))
      throw new ModelError(fault, { detail });
    const kept = json ? question.answer.safeParse(parseJson(json)) : undefined;
    if (kept?.success) return kept.data;

    const isInvalid = (it: unknown): boolean => it instanceof ModelError && it.fault === 'invalid';
    let result = await orModelError(model(question));
    // An answer of the wrong shape is a slip, so it gets a second try and is never kept.
    if (isInvalid(result)) result = await orModelError(model(question));
    if (result instanceof ModelError) {
      if (!result.isTemporary && !isInvalid(result))
        await shelf.put(key, { fault: result.fault, detail: result.detail }, question.job);
      throw result;
    }
    await shelf.put(key, { json: JSON.stringify(result) }, question.job);
    return result;
  };
}
