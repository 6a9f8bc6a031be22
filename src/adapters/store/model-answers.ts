import { shortHash } from '../../core/base/text.ts';
import { type Model, ModelError, orModelError } from '../../core/model.ts';
import { insertOnce, rowsOf } from './rows.ts';
import type { RepositoryId, Store, StoredAnswer } from './tables.ts';

/** A model that is asked each question once, so that a rerun costs nothing and decides the same. */
export function withStoredAnswers(model: Model, store: Store, repositoryId: RepositoryId): Model {
  return async (asked) => {
    const question = shortHash(`${asked.job}\n${asked.input}`, 32);
    const stored = await rowsOf(store, 'modelAnswers', repositoryId)
      .select('answer')
      .where('question', '=', question)
      .executeTakeFirst();
    if (stored && 'fault' in stored.answer) throw new ModelError(stored.answer.fault);
    if (stored && 'json' in stored.answer)
      return asked.answer.parse(JSON.parse(stored.answer.json));

    const result = await orModelError(model(asked));
    if (result instanceof ModelError && result.isTemporary) throw result;
    const answer: StoredAnswer =
      result instanceof ModelError ? { fault: result.fault } : { json: JSON.stringify(result) };
    const row = { repositoryId, question, job: asked.job, answer: JSON.stringify(answer) };
    await insertOnce(store, 'modelAnswers', row).execute();
    if (result instanceof ModelError) throw result;
    return result;
  };
}
