import { omit } from 'es-toolkit';
import {
  type Expression,
  expressionBuilder,
  type Generated,
  type Insertable,
  type InsertQueryBuilder,
  isExpression,
  type JSONColumnType,
  type Kysely,
  type Selectable,
  type SelectQueryBuilder,
  sql,
  type UpdateObject,
} from 'kysely';
import type { Retrospective } from '../../core/ask/history.ts';
import type { Trends } from '../../core/ask/rates.ts';
import type { CiRun } from '../../core/ci/run.ts';
import type { Passed } from '../../core/door.ts';
import type { Saving } from '../../core/effect/savings.ts';
import type { RepositorySettings } from '../../core/harness/settings.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { CommentCommand } from '../../core/proposals/comment-command.ts';
import type { Judged } from '../../core/proposals/facts.ts';
import type { Proposal, Wishes } from '../../core/proposals/proposal.ts';
import type { CallOccurrence } from '../../core/record/occurrence.ts';
import type { ReviewedPull } from '../../core/record/reviews.ts';
import type { Summary } from '../../core/report/owner.ts';
import type { Checkpoint } from '../../core/sessions/checkpoints.ts';
import type { Copy } from '../../core/sessions/read-checkpoint.ts';
import type { Session } from '../../core/sessions/session.ts';
import type { Usage } from '../anthropic.ts';
import type { AppCredentials, InstalledRepository } from '../github/app.ts';
import type { Person } from '../github/remote.ts';
import type { KeptAnswer } from '../models/kept-answers.ts';

/** GitHub's numeric id. It is a string here because Postgres returns 64-bit integers as strings. */
export type RepositoryId = string;

/** Something that a person's action on GitHub asks for, and that gets one answer. */
export type UserRequest = CheckRequest | CommandRequest;
export type CheckRequest = { type: 'check'; number: number; head: string; base: string };
export type CommandRequest = {
  type: 'command';
  number: number;
  isPullRequest: boolean;
  commentId: number;
  author: Person;
  command: CommentCommand;
};

type Owned = { repositoryId: RepositoryId };
type Dated = { createdAt: Generated<Date> };
/** A row that gets a job. Its `key` keeps a second delivery out. */
type Delivered = Owned & Dated & { rowId: Generated<string>; key: string };

/** The driver writes an object as JSON. It would not do so with an array, so that goes as text. */
export type Tables = {
  githubApp: {
    setupKey: string;
    /** As the operator gave it on the set-up page. */
    publicUrl: string | null;
    credentials: AppCredentials | null;
    deliveriesCheckedAt: Date | null;
  };
  jobFailures: Owned & { job: string; rounds: number; error: string; at: Date };
  repositories: InstalledRepository & {
    /** Counts events. The judge job is owed while `judged` is behind it, and a reconcile while `reconciled` is behind that. */
    requested: Generated<number>;
    judged: Generated<number>;
    reconciled: Generated<number>;
    reconciledAt: Date | null;
    owedSince: Date | null;
    /** When the App was uninstalled, or the repository deleted. */
    removedAt: Date | null;
    isBackfillOwed: Generated<boolean>;
    /** When a model that has failed is next asked. */
    modelRetryAt: Date | null;
    /** When its reviews are next read. Null until they have been once. */
    reviewsDueAt: Date | null;
    reviewsListedAt: Date | null;
    /** A hash of the settings with which they were read. */
    reviewsSettings: string | null;
    checkpointsDueAt: Date | null;
    /** A hash of the refs that were last listed. Null while a listing is awaited. */
    checkpointsListed: string | null;
    /** The rule of its separate checkpoint repository. It outlasts the pairing, as the sessions do. */
    pairedQuoting: RepositorySettings['quoting'] | null;
    /** The number of its issue. */
    dashboard: number | null;
    wishes: Wishes | null;
    /** As of the last reconcile. */
    status: string | null;
    savings: JSONColumnType<Saving[] | null, string | undefined>;
    summary: Summary | null;
    trends: Trends | null;
  };
  sessions: Owned & {
    rowId: Generated<string>;
    id: string;
    rootId: string;
    uploader: string;
    /** If a person's login uploaded it, their name on GitHub. */
    login: string | null;
    /** Null if it expired before this was kept. */
    format: Session['format'] | null;
    uploadedAt: Date;
    endedAt: Date;
    /** Null once it has expired. */
    session: JSONColumnType<Session | null, string, string | null>;
    /** Grows with the session. A critique is owed while `critiquedSize` is behind. */
    size: number;
    critiquedSize: Generated<number>;
    /** Its calls that went wrong, in brief. They outlast the transcript. */
    failures: JSONColumnType<CallOccurrence[], string | undefined>;
    /** The ids of the checkpoints that hold it. */
    checkpoints: string[] | null;
  };
  /** One for each version of a checkpoint that has been listed. It holds no text of a session. */
  checkpoints: Owned & {
    sha: string;
    at: Date | null;
    /** `from` is the `owner/name` that holds it. Null once it has been read or passed over. */
    unread: (Checkpoint & { from: string }) | null;
    copies: JSONColumnType<Copy[] | null, string | undefined>;
  };
  /** Git still has them, and they must not be read from it again. */
  forgottenSessions: Owned & { id: string };
  /** One for each pull request that has changed lately. */
  reviews: Owned & {
    number: number;
    updatedAt: Date;
    /** Null while it is to be read. */
    readAt: Date | null;
    isForgotten: Generated<boolean>;
    /** The highest position that one of its comments has had. */
    lastPosition: Generated<number>;
    /** Only while it is reviewed and not known as an agent's: a session on this branch may yet arrive. */
    branch: string | null;
    /** Null unless it is an agent's, and has a review that counts. */
    content: ReviewedPull | null;
  };
  ledgers: Owned & { ledger: Ledger; judged: Judged | null };
  /** A token is for one repository, or for one person. `name` is its label, or their login. */
  tokens: {
    id: string;
    hash: string;
    repositoryId: RepositoryId | null;
    userId: string | null;
    /** Such a token cannot upload. */
    canRead: Generated<boolean>;
    name: string;
    createdAt: Generated<Date>;
  };
  /** `dueAt` is when its job should run. Null once it has. */
  ciRuns: Delivered & { branch: string; at: Date; run: CiRun; dueAt: Date | null };
  requests: Delivered & {
    request: UserRequest;
    attempts: Generated<number>;
    /** Its author may command the App. */
    isAccepted: Generated<boolean>;
    /** Stored before it is posted. */
    reply: Passed<'repository'> | null;
    isDone: Generated<boolean>;
  };
  retrospectives: Owned & { key: string; at: Date; content: Retrospective };
  modelAnswers: Owned & Dated & { question: string; job: string; answer: KeptAnswer };
  usage: Owned & { day: string; reservedTokens: Generated<number> } & Usage;
  proposals: Owned & {
    branch: string;
    state: Proposal['state'];
    number: number | null;
    content: Omit<Proposal, 'branch' | 'state' | 'number'>;
    createdAt: Generated<Date>;
  };
};

export type Store = Kysely<Tables>;
export type Row<T extends Name> = Selectable<Tables[T]>;

type Name = keyof Tables;
/** A condition in SQL, or the values that some columns must have. `undefined` fits any. */
type Match<T extends Name> = Partial<Row<T>> | Expression<unknown>;
type Changes<T extends Name> = UpdateObject<Tables, T, T>;
type New<T extends Name> = Omit<Insertable<Tables[T]>, 'repositoryId'> & { repositoryId?: string };
type Insert<T extends Name> = InsertQueryBuilder<Tables, T, unknown>;

/** A table's rows. With an `id`, no query sees or touches any but that repository's. */
export class Table<T extends Name> {
  // Kysely cannot type a query on a table that is yet to be named, hence the casts.
  constructor(
    protected readonly owner: { store: Store; id?: RepositoryId },
    private readonly name: T,
  ) {}

  select(...matches: Match<T>[]): SelectQueryBuilder<Tables, T, object> {
    return this.owner.store.selectFrom<Name>(this.name).where(this.#all(matches)) as never;
  }

  find(...matches: Match<T>[]): Promise<Row<T> | undefined> {
    const rows = this.select(...matches).selectAll();
    return rows.limit(1).executeTakeFirst() as never;
  }

  /** Returns how many rows it changed. */
  async update(changes: Changes<T>, ...matches: Match<T>[]): Promise<number> {
    const rows = this.owner.store.updateTable<Name>(this.name).where(this.#all(matches));
    return Number((await rows.set(changes as never).executeTakeFirst()).numUpdatedRows);
  }

  /** Returns how many rows it deleted. */
  async delete(...matches: Match<T>[]): Promise<number> {
    const rows = this.owner.store.deleteFrom<Name>(this.name).where(this.#all(matches));
    return Number((await rows.executeTakeFirst()).numDeletedRows);
  }

  /** An insert that passes over the rows that are there already. */
  insertOnce(...rows: New<T>[]): Insert<T> {
    return this.#insert(rows).onConflict((conflict) => conflict.doNothing());
  }

  /** An insert that makes `changes` instead, if the `key` columns are taken and `condition` holds. */
  upsert(
    key: (keyof Row<T>)[],
    rows: New<T> | New<T>[],
    changes?: Changes<T>,
    condition = sql`true`,
  ): Insert<T> {
    return this.#insert([rows].flat() as New<T>[]).onConflict((conflict) =>
      conflict
        .columns((this.owner.id ? ['repositoryId', ...key] : key) as never)
        .doUpdateSet((changes ?? omit(rows as Row<T>, key)) as never)
        .where(condition.$castTo<boolean>()),
    );
  }

  #insert(rows: New<T>[]): Insert<T> {
    const { store, id } = this.owner;
    const values = rows.map((row) => (id ? { ...row, repositoryId: id } : row));
    return store.insertInto(this.name).values(values as never);
  }

  #all(matches: Match<T>[]): Expression<boolean> {
    const own = { [this.name === 'repositories' ? 'id' : 'repositoryId']: this.owner.id };
    const row = expressionBuilder<Tables, Name>();
    const parts = [own, ...matches].map((it) => (isExpression(it) ? it : row.and(it as object)));
    return sql`(${sql.join(parts, sql`) and (`)})`;
  }
}

/** A table with the rows of every repository. */
export function wholeTable<T extends Name>(store: Store, name: T): Table<T> {
  return new Table({ store }, name);
}
