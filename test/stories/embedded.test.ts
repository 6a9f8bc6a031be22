import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { openDirectory } from '../../src/adapters/embedded/directory.ts';
import { poolsOn } from '../../src/adapters/embedded/pool.ts';
import { folderWith } from '../support/cli.ts';
import { embedded } from '../support/storage.ts';

let storage, database, pool, queuePool;
beforeAll(async () => {
  storage = await embedded();
  database = await openDirectory(storage.variables.DATA_DIR);
  ({ pool, queuePool } = poolsOn(database.pglite));
});
afterAll(() => database.close().then(storage.remove));

test('a directory that is in use cannot be opened again', async () => {
  await expect(openDirectory(storage.variables.DATA_DIR)).rejects.toThrow(
    'Another Harnessmith is using',
  );
});

test('a first start that was killed half-way does no harm', async () => {
  const folder = folderWith();
  mkdirSync(join(folder, 'postgres.new'));
  writeFileSync(join(folder, 'postgres.new', 'PG_VERSION'), '');

  const { pglite, close } = await openDirectory(folder);

  expect((await pglite.query('select 1 as one').finally(close)).rows).toEqual([{ one: 1 }]);
});

test("one caller's rollback does not erase another's write", async () => {
  await pool.query('create table notes (text text)');
  const client = await pool.connect();
  await client.query('begin');
  await client.query('insert into notes values ($1)', ['rolled back']);

  const other = pool.query('insert into notes values ($1)', ['kept']);
  await client.query('select 1');
  await client.query('rollback');
  await other;

  expect((await pool.query('select * from notes')).rows).toEqual([{ text: 'kept' }]);
});

test('a run of queries lets the event loop turn', async () => {
  let hasTurned = false;
  setImmediate(() => (hasTurned = true));

  await pool.query('select 1');

  expect(hasTurned).toBe(true);
});

test("only the queue's commits do not wait for the disk", async () => {
  const settings = [];

  for (const it of [pool, queuePool, pool])
    settings.push((await it.query('show synchronous_commit')).rows[0].synchronous_commit);

  expect(settings).toEqual(['on', 'off', 'on']);
});
