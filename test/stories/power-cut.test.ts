import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connect } from '../../src/adapters/store/database.ts';
import { folderWith } from '../support/cli.ts';
import { diskUnder } from '../support/power.ts';
import { failsThenWorks, sessions } from '../support/transcripts.ts';
import { useWorld } from '../support/world.ts';

const world = useWorld();

async function rowsIn(dataDir, sql) {
  const { pool, close } = await connect({ dataDir });
  return (await pool.query(sql).finally(close)).rows;
}

test.skipIf(process.env.TEST_DATABASE_URL)('acknowledged uploads survive a power cut', async () => {
  await world.pause();
  const disk = diskUnder(world.storage.variables.DATA_DIR);
  await world.restart();
  const repo = world.installOn({});

  for (const transcript of sessions(2, failsThenWorks('npm test', 'pnpm test')))
    expect((await repo.send(transcript)).status).toBe(202);
  const after = disk.cut();
  await world.pause();

  expect(await rowsIn(after, 'select from harnessmith.sessions')).toHaveLength(2);
});

test('so does a new store, and one whose files were just rewritten', async () => {
  const root = folderWith();
  const disk = diskUnder(root);
  const { pool, upkeep, close } = await connect({ dataDir: join(root, 'new/data') });

  await pool.query(
    "create schema harnessmith; create table harnessmith.notes as select 'old' as text",
  );
  await upkeep.eraseSoon();
  await upkeep.tidy();
  await pool.query("insert into harnessmith.notes values ('new')");
  const after = join(disk.cut(), 'new/data');
  await close();

  expect(await rowsIn(after, 'table harnessmith.notes')).toEqual([
    { text: 'old' },
    { text: 'new' },
  ]);
});
