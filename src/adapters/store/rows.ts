import type { InsertObject, InsertQueryBuilder, InsertResult, SelectQueryBuilder } from 'kysely';
import type { RepositoryId, Store, Tables } from './tables.ts';

type OwnedTable = Exclude<keyof Tables, 'githubApp' | 'repositories'>;
export type Rows<Table extends OwnedTable> = SelectQueryBuilder<Tables, Table, object>;

/** The start of a query that sees only one repository's rows. */
export function rowsOf<Table extends OwnedTable>(
  store: Store,
  table: Table,
  id: RepositoryId,
): Rows<Table> {
  return store.selectFrom<OwnedTable>(table).where('repositoryId', '=', id) as Rows<Table>;
}

/** An insert that does nothing if the row is there already. */
export function insertOnce<Table extends keyof Tables>(
  store: Store,
  table: Table,
  row: InsertObject<Tables, Table>,
): InsertQueryBuilder<Tables, Table, InsertResult> {
  return store
    .insertInto(table)
    .values(row)
    .onConflict((conflict) => conflict.doNothing());
}
