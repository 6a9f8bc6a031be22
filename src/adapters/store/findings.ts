import { sql } from 'kysely';
import type { Retrospective } from '../../core/ask/history.ts';
import { EMPTY_LEDGER, type Ledger } from '../../core/ledger/ledger.ts';
import type { Judged } from '../../core/proposals/facts.ts';
import type { Proposal } from '../../core/proposals/proposal.ts';
import { Table } from './table.ts';

// What was made of the evidence: the ledger, the proposals and the retrospectives.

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
