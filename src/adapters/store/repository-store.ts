import { Checkpoints } from './checkpoints.ts';
import { CiRuns } from './ci-runs.ts';
import { Ledgers, Proposals, Retrospectives } from './findings.ts';
import { ModelAnswers, TokenUsage } from './model-use.ts';
import { jobKey, type JobName } from './owed.ts';
import { OwnRow } from './repositories.ts';
import { Requests } from './requests.ts';
import { Reviews } from './reviews.ts';
import { isOneOf, Sessions } from './sessions.ts';
import { Table } from './table.ts';
import type { RepositoryId, Store } from './tables.ts';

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
