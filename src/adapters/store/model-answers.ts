import type { Model } from '../../core/model.ts';
import { withKeptAnswers } from '../models/kept-answers.ts';
import { rowsOf } from './rows.ts';
import type { RepositoryId, Store } from './tables.ts';

export async function forgetAnswers(store: Store, repositoryId: RepositoryId): Promise<void> {
  await store.deleteFrom('modelAnswers').where('repositoryId', '=', repositoryId).execute();
}

/** A model whose answers for one repository are kept in the store. */
export function withStoredAnswers(
  model: Model,
  modelId: string,
  store: Store,
  repositoryId: RepositoryId,
): Model {
  return withKeptAnswers(model, modelId, {
    async get(question) {
      const row = await rowsOf(store, 'modelAnswers', repositoryId)
        .select('answer')
        .where('question', '=', question)
        .executeTakeFirst();
      return row?.answer;
    },
    put(question, kept, job) {
      const answer = JSON.stringify(kept);
      return store
        .insertInto('modelAnswers')
        .values({ repositoryId, question, job, answer })
        .onConflict((it) => it.columns(['repositoryId', 'question']).doUpdateSet({ answer }))
        .execute();
    },
  });
}
