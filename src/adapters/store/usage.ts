import { DAY_MS } from '../../core/base/time.ts';
import { type Model, ModelError } from '../../core/model.ts';
import type { Usage } from '../anthropic.ts';
import type { RepositoryId, Store } from './tables.ts';

export async function recordUsage(
  store: Store,
  repositoryId: RepositoryId,
  usage: Usage,
): Promise<void> {
  await store
    .insertInto('usage')
    .values({ repositoryId, day: today(), ...usage })
    .onConflict((conflict) =>
      conflict.columns(['repositoryId', 'day']).doUpdateSet((row) => ({
        inputTokens: row('usage.inputTokens', '+', usage.inputTokens),
        outputTokens: row('usage.outputTokens', '+', usage.outputTokens),
      })),
    )
    .execute();
}

export async function tokensInLastMonth(store: Store, repositoryId: RepositoryId): Promise<number> {
  const days = await store
    .selectFrom('usage')
    .select(['inputTokens', 'outputTokens'])
    .where('repositoryId', '=', repositoryId)
    .where('day', '>', new Date(Date.now() - 30 * DAY_MS).toISOString().slice(0, 10))
    .execute();
  return days.reduce((sum, day) => sum + day.inputTokens + day.outputTokens, 0);
}

/** A model that declines once the repository has used `dailyTokens`. Calls under way still finish. */
export function withinBudget(
  model: Model,
  store: Store,
  repositoryId: RepositoryId,
  dailyTokens: number,
): Model {
  return async (question) => {
    const used = await store
      .selectFrom('usage')
      .select(['inputTokens', 'outputTokens'])
      .where('repositoryId', '=', repositoryId)
      .where('day', '=', today())
      .executeTakeFirst();
    if ((used?.inputTokens ?? 0) + (used?.outputTokens ?? 0) >= dailyTokens)
      throw new ModelError('budget');
    return model(question);
  };
}

function today(): string {
  return new Date().toISOString().slice(0, 10);
}
