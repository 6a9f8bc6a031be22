import { sumBy } from 'es-toolkit';
import { sql } from 'kysely';
import { DAY_MS } from '../../core/base/time.ts';
import type { Model } from '../../core/model.ts';
import type { Usage } from '../anthropic.ts';
import type { Budget } from '../models/budget.ts';
import { withKeptAnswers } from '../models/kept-answers.ts';
import { Table } from './table.ts';

export class ModelAnswers extends Table<'modelAnswers'> {
  /** The same model, with its answers kept here. */
  keeping(model: Model, modelId: string): Model {
    return withKeptAnswers(model, modelId, {
      get: async (question) => (await this.find({ question }))?.answer,
      put: (question, answer, job) =>
        this.upsert(['question'], { question, job, answer }, { answer }).execute(),
    });
  }
}

export class TokenUsage extends Table<'usage'> {
  async record(usage: Usage): Promise<void> {
    const inputTokens = sql<number>`usage.input_tokens + excluded.input_tokens`;
    const outputTokens = sql<number>`usage.output_tokens + excluded.output_tokens`;
    const today = { day: daysAgo(0), ...usage };
    await this.upsert(['day'], today, { inputTokens, outputTokens }).execute();
  }

  /** Today, in UTC, is the last of the `count` days. */
  async inLastDays(count: number): Promise<number> {
    const days = await this.select().selectAll().where('day', '>', daysAgo(count)).execute();
    return sumBy(days, (day) => day.inputTokens + day.outputTokens);
  }

  /** The budget for the UTC day, which all processes share. A crash's reservations end with the day. */
  dailyBudget(limit: number): Budget {
    const reserve: Budget['reserve'] = async (tokens, mostTaken) => {
      const day = daysAgo(0);
      const first = { day, inputTokens: 0, outputTokens: 0, reservedTokens: tokens };
      const more = { reservedTokens: sql<number>`usage.reserved_tokens + ${tokens}` };
      const hasRoom = sql`usage.input_tokens + usage.output_tokens + usage.reserved_tokens <= ${mostTaken}`;
      const [reserved] = await this.upsert(['day'], first, more, hasRoom)
        .returning('day')
        .execute();
      const release = { reservedTokens: sql<number>`reserved_tokens - ${tokens}` };
      return reserved && (() => this.update(release, { day }));
    };
    return { limit, reserve };
  }
}

function daysAgo(count: number): string {
  return new Date(Date.now() - count * DAY_MS).toISOString().slice(0, 10);
}
