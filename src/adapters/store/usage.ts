import { sql } from 'kysely';
import { DAY_MS } from '../../core/base/time.ts';
import type { Usage } from '../anthropic.ts';
import type { Budget } from '../models/budget.ts';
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

/** A repository's budget for the UTC day, which all processes share. A crash's reservations end with the day. */
export function dailyBudget(store: Store, repositoryId: RepositoryId, limit: number): Budget {
  const taken = sql<number>`usage.input_tokens + usage.output_tokens + usage.reserved_tokens`;
  return {
    limit,
    async reserve(tokens, mostTaken) {
      const day = daysAgo(0);
      const reserved = await store
        .insertInto('usage')
        .values({ repositoryId, day, inputTokens: 0, outputTokens: 0, reservedTokens: tokens })
        .onConflict((conflict) =>
          conflict
            .columns(['repositoryId', 'day'])
            .doUpdateSet((row) => ({ reservedTokens: row('usage.reservedTokens', '+', tokens) }))
            .where(taken, '<=', mostTaken),
        )
        .returning('day')
        .executeTakeFirst();
      const release = store
        .updateTable('usage')
        .set((row) => ({ reservedTokens: row('reservedTokens', '-', tokens) }))
        .where('repositoryId', '=', repositoryId)
        .where('day', '=', day);
      return reserved && (() => release.execute());
    },
  };
}

function daysAgo(count: number): string {
  return new Date(Date.now() - count * DAY_MS).toISOString().slice(0, 10);
}
