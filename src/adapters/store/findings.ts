import { sumBy } from 'es-toolkit';
import { sql } from 'kysely';
import type { Retrospective } from '../../core/ask/history.ts';
import { DAY_MS } from '../../core/base/time.ts';
import { EMPTY_LEDGER, type Ledger } from '../../core/ledger/ledger.ts';
import type { Model } from '../../core/model.ts';
import type { Judged } from '../../core/proposals/facts.ts';
import type { Proposal } from '../../core/proposals/proposal.ts';
import type { Usage } from '../anthropic.ts';
import type { Budget } from '../models/budget.ts';
import { withKeptAnswers } from '../models/kept-answers.ts';
import { Table } from './tables.ts';

// What was made of the evidence: the ledger, proposals, retrospectives, and the model's answers and cost.

const REMEMBERED_RETROSPECTIVES = 100;

export class Ledgers extends Table<'ledgers'> {
  async load(): Promise<Ledger> {
    return (await this.select().select('ledger').executeTakeFirst())?.ledger ?? EMPTY_LEDGER;
  }

  /** Undefined until the judge job has run, and after its quotes have been forgotten or have expired. */
  async judged(): Promise<Judged | undefined> {
    return (await this.select().select('judged').executeTakeFirst())?.judged ?? undefined;
  }

  /** Without `judged`, the reconcile job has nothing to read until the judge job has run again. */
  async save(ledger: Ledger, judged: Judged | null = null): Promise<void> {
    await this.upsert([], { ledger, judged }).execute();
  }
}

export class Proposals extends Table<'proposals'> {
  async all(): Promise<Proposal[]> {
    const rows = await this.select().selectAll().orderBy('createdAt').execute();
    return rows.map(({ content, branch, state, number }) => ({
      ...content,
      branch,
      state,
      number: number ?? undefined,
    }));
  }

  async save({ branch, state, number, ...content }: Proposal): Promise<void> {
    const createdAt = new Date(content.at);
    await this.upsert(['branch'], { branch, state, number, content, createdAt }).execute();
  }

  async amend(branch: string, fields: Omit<Partial<Proposal>, 'state' | 'number'>): Promise<void> {
    await this.update({ content: sql`content || ${fields}::jsonb` }, { branch });
  }
}

export class Retrospectives extends Table<'retrospectives'> {
  /** `key` identifies the comment that asked, so that a rerun replaces its earlier result. */
  async save(key: string, content: Retrospective): Promise<void> {
    await this.upsert(['key'], { key, at: new Date(content.at), content }).execute();
  }

  /** Oldest first. */
  async latest(): Promise<Retrospective[]> {
    const newest = this.select().orderBy('at', 'desc').limit(REMEMBERED_RETROSPECTIVES);
    return (await newest.select('content').execute()).map(({ content }) => content).reverse();
  }
}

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
