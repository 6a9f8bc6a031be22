import { type RawBuilder, sql } from 'kysely';
import { DAY_MS } from '../../core/base/time.ts';
import type { InstalledRepository, Owner } from '../github/app.ts';
import { Ledgers, ModelAnswers, Proposals, Retrospectives, TokenUsage } from './findings.ts';
import { Checkpoints, CiRuns, Requests, Reviews } from './from-github.ts';
import { jobKey, type JobName } from './owed.ts';
import { isOneOf, Sessions } from './sessions.ts';
import { type RepositoryId, type Row, type Store, Table, wholeTable } from './tables.ts';

type Stored = Row<'repositories'>;

/** One repository's part of the store. */
export class RepositoryStore {
  readonly repository = new OwnRow(this, 'repositories');
  readonly sessions = new Sessions(this, 'sessions');
  readonly forgotten = new Table(this, 'forgottenSessions');
  readonly checkpoints = new Checkpoints(this, 'checkpoints');
  readonly ciRuns = new CiRuns(this, 'ciRuns');
  readonly reviews = new Reviews(this, 'reviews');
  readonly requests = new Requests(this, 'requests');
  readonly ledger = new Ledgers(this, 'ledgers');
  readonly proposals = new Proposals(this, 'proposals');
  readonly retrospectives = new Retrospectives(this, 'retrospectives');
  readonly modelAnswers = new ModelAnswers(this, 'modelAnswers');
  readonly usage = new TokenUsage(this, 'usage');
  readonly tokens = new Table(this, 'tokens');

  constructor(
    readonly store: Store,
    readonly id: RepositoryId,
  ) {}

  transaction<T>(work: (db: RepositoryStore) => Promise<T>): Promise<T> {
    return this.store.transaction().execute((it) => work(new RepositoryStore(it, this.id)));
  }

  /** A transaction that changes the evidence, and so leaves the judge job owed. */
  async changeEvidence(change: (db: RepositoryStore) => Promise<unknown>): Promise<void> {
    await this.transaction((db) => change(db).then(() => db.repository.oweJudgement()));
  }

  /** Whether the repository's job of that name has used up its attempts, and not succeeded since. */
  async hasFailed(name: JobName): Promise<boolean> {
    return Boolean(await new Table(this, 'jobFailures').find({ job: jobKey(name, this.id) }));
  }

  /** Whether `forget` was asked for a session, or for the one that it is a subagent of. */
  async isForgotten(id: string): Promise<boolean> {
    return Boolean(await this.forgotten.find(isOneOf([id, id.split('/')[0] ?? id])));
  }
}

/** A repository's own row. Deleting it deletes its rows in all other tables. */
class OwnRow extends Table<'repositories'> {
  /** Marks it as needing the judge job, and so a reconcile. */
  oweJudgement(): Promise<Pick<Stored, 'requested' | 'owedSince'> | undefined> {
    return this.owner.store
      .updateTable('repositories')
      .set({ requested: sql`requested + 1`, owedSince: sql`coalesce(owed_since, ${new Date()})` })
      .where('id', '=', this.owner.id ?? '')
      .returning(['requested', 'owedSince'])
      .executeTakeFirst();
  }

  async markReconciled(reconciled: number): Promise<void> {
    await this.update({ reconciled, reconciledAt: new Date(), owedSince: null });
  }

  /** Keeps the first time that the removal was seen, because the grace period runs from then. */
  async setRemoved(isRemoved: boolean): Promise<void> {
    const removedAt = isRemoved ? new Date() : null;
    await this.update({ removedAt }, sql`(removed_at is null) = ${isRemoved}`);
  }
}

export async function saveRepository(store: Store, repository: InstalledRepository): Promise<void> {
  const all = wholeTable(store, 'repositories');
  // Most calls change nothing, and a write would wait for the jobs that hold the row.
  if (await all.select(repository).select('id').executeTakeFirst()) return;
  await all.upsert(['id'], repository).execute();
}

/** Requests a reconcile where the last was before `stale`, and time alone may change the plan. */
export async function oweRechecks(store: Store, stale: Date): Promise<void> {
  const before = (days: number): Date => new Date(Number(stale) - days * DAY_MS);
  // The limit for a week may be holding the next pull request back.
  const hasProposal = sql`id in (select repository_id from harnessmith.proposals
    where state in ('open', 'refused') or created_at > ${before(7)})`;
  // The webhook for an uninstallation can be lost, so check every repository daily.
  const isDailyDue = sql`reconciled_at < ${before(1)} and removed_at is null`;
  await wholeTable(store, 'repositories').update(
    { requested: sql`requested + 1`, owedSince: new Date() },
    sql`reconciled >= requested`,
    sql`(reconciled_at < ${stale} and ${hasProposal}) or (${isDailyDue})`,
  );
}

/** By owner and name, each with `more` columns. A filter's `owner` may be in any case. */
export function storedRepositories<Column extends keyof Stored = never>(
  store: Store,
  { owner, ...filter }: Partial<Stored>,
  ...more: Column[]
): Promise<Pick<Stored, keyof InstalledRepository | Column>[]> {
  return wholeTable(store, 'repositories')
    .select(filter, owner === undefined ? {} : isOwnedBy(owner))
    .select(['id', 'installationId', 'owner', 'name', ...more])
    .orderBy('owner')
    .orderBy('name')
    .execute() as never;
}

/** Whether an owner has a stored repository. Its installation's id outlasts a change of name. */
export async function isStoredOwner(store: Store, account: Owner): Promise<boolean> {
  const isOwn = sql`installation_id = ${account.installationId} or ${isOwnedBy(account.owner)}`;
  return Boolean(await wholeTable(store, 'repositories').find(isOwn));
}

function isOwnedBy(owner: string): RawBuilder<boolean> {
  return sql`lower(owner) = ${owner.toLowerCase()}`;
}
