import { omit } from 'es-toolkit';
import type { Expression, Insertable, InsertQueryBuilder, SelectQueryBuilder } from 'kysely';
import { expressionBuilder, isExpression, sql, type UpdateObject } from 'kysely';
import type { RepositoryId, Row, Store, Tables } from './tables.ts';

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
