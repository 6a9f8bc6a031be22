import { NO_SURVEY, type Survey } from '../../core/survey/record.ts';
import { rowsOf } from './rows.ts';
import type { RepositoryId, Store } from './tables.ts';

export async function loadSurvey(store: Store, repositoryId: RepositoryId): Promise<Survey> {
  const row = await rowsOf(store, 'surveys', repositoryId).select('content').executeTakeFirst();
  return row?.content ?? NO_SURVEY;
}

export async function saveSurvey(
  store: Store,
  repositoryId: RepositoryId,
  survey: Survey,
): Promise<void> {
  const content = JSON.stringify(survey);
  await store
    .insertInto('surveys')
    .values({ repositoryId, content })
    .onConflict((conflict) => conflict.column('repositoryId').doUpdateSet({ content }))
    .execute();
}

/** Brings forward a survey job that is waiting to try the model again. */
export async function hurrySurvey(store: Store, id: RepositoryId): Promise<void> {
  await store
    .updateTable('repositories')
    .set({ surveyDueAt: new Date() })
    .where('id', '=', id)
    .where('surveyDueAt', '>', new Date())
    .execute();
}
