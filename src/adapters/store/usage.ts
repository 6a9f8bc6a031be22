import { DAY_MS } from '../../core/base/time.ts';
import { type Model, ModelError } from '../../core/model.ts';
import type { Usage } from '../anthropic.ts';
import { rowsOf } from './rows.ts';
import type { RepositoryId, Store } from './tables.ts';

export async function recordUsage(
  store: Store,
  repositoryId: RepositoryId,
  usage: Usage,
): Promise<void> {
  await store
    .insertInto('usage')
    .values({ repositoryId, day: daysAgo(0), ...usage })
    .onConflict((conflict) =>
      conflict.columns(['repositoryId', 'day']).doUpdateSet((row) => ({
        inputTokens: row('usage.inputTokens', '+', usage.inputTokens),
        outputTokens: row('usage.outputTokens', '+', usage.outputTokens),
      })),
    )
    .execute();
}

/** Today, in UTC, is the last of the `count` days. */
export async function tokensInLastDays(
  store: Store,
  id: RepositoryId,
  count: number,
): Promise<number> {
  const days = await rowsOf(store, 'usage', id)
    .select(['inputTokens', 'outputTokens'])
    .where('day', '>', daysAgo(count))
    .execute();
  return days.reduce((sum, day) => sum + day.inputTokens + day.outputTokens, 0);
}

/** A model that declines once the repository has used `dailyTokens`. Running calls finish. */
export function withinBudget(
  model: Model,
  store: Store,
  repositoryId: RepositoryId,
  dailyTokens: number,
): Model {
  return async (question) => {
    const used = await tokensInLastDays(store, repositoryId, 1);
    if (used >= dailyTokens) throw new ModelError('budget');
    return model(question);
  };
}

function daysAgo(count: number): string {
  return new Date(Date.now() - count * DAY_MS).toISOString().slice(0, 10);
}
