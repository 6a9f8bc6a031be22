import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { backUp, restore } from '../../src/adapters/store/backup.ts';
import { connect, openDatabase } from '../../src/adapters/store/database.ts';
import { holdsData } from '../../src/adapters/store/schema.ts';
import { folderWith, harnessmith } from '../support/cli.ts';
import { embedded, emptyStorage } from '../support/storage.ts';
import { asks, claudeCode, failsThenWorks, sessions } from '../support/transcripts.ts';
import { useWorld } from '../support/world.ts';

const world = useWorld();
const { TEST_DATABASE_URL } = process.env;

const locationOf = ({ variables }) => ({
  url: variables.DATABASE_URL,
  dataDir: variables.DATA_DIR,
});
const linesOf = (file) => gunzipSync(readFileSync(file)).toString().split('\n').toSorted();
const newFile = () => join(folderWith(), 'store.gz');

async function scratch(create = emptyStorage) {
  const storage = await create();
  onTestFinished(() => storage.remove());
  return storage;
}

async function using(storage, work) {
  const { pool, close } = await connect(locationOf(storage));
  return work(pool).finally(close);
}

/** An embedded store as release 0.1 left it. */
async function releasedStore() {
  const storage = await scratch(embedded);
  const dump = readFileSync('test/fixtures/release-0.1.sql', 'utf8');
  await using(storage, (pool) => pool.query(`drop schema harnessmith cascade; ${dump}`));
  return storage;
}

// With TEST_DATABASE_URL, this moves from Postgres to the embedded store and back.
test('the App goes on from a restored store, with the same rows, token and pull request', async () => {
  const repo = world.installOn({ 'AGENTS.md': '# Rules\n' });
  const mistake = failsThenWorks('python seed.py', 'python3 seed.py');
  const odd = claudeCode([asks('A "quote", (a) \\ \t \u2028 é 😀\nNULL')]);
  await repo.upload([...sessions(3, mistake), odd]);
  const { token } = await repo.issueToken();
  await world.pause();
  const [first, second] = [newFile(), newFile()];
  const [between, last] = [await scratch(embedded), await emptyStorage()];
  const run = async (command, file, { variables: env }) =>
    expect(await harnessmith([command, file], { env })).toMatchObject({ status: 0, stderr: '' });

  await run('backup', first, world.storage);
  await run('restore', first, between);
  await run('backup', second, between);
  await run('restore', second, last);
  await world.storage.remove();
  world.storage = last;
  await world.restart();

  expect(linesOf(second)).toEqual(linesOf(first));
  expect(statSync(first).mode & 0o777).toBe(0o600);
  expect((await repo.send(claudeCode(mistake), token)).status).toBe(202);
  await world.settled();
  expect(await repo.rows('sessions')).toHaveLength(5);
  expect(repo.pulls).toHaveLength(1);
}, 180_000);

test("a backup of release 0.1's store is restored, and then migrated", async () => {
  const [file, target] = [newFile(), await scratch()];
  await backUp(locationOf(await releasedStore()), file);

  await restore(locationOf(target), file);

  const { store, close } = await openDatabase(locationOf(target), console.error);
  const rows = await store.selectFrom('sessions').select('failures').execute().finally(close);
  expect(rows).toHaveLength(6);
  expect(rows).toContainEqual({
    failures: [expect.objectContaining({ kind: 'call', quote: expect.stringContaining('python') })],
  });
  await expect(restore(locationOf(target), file)).rejects.toThrow('holds data already');
});

test('a bad backup is refused with its cause, and restores nothing', async () => {
  const [file, target] = [newFile(), await scratch()];
  await backUp(locationOf(await releasedStore()), file);
  const good = readFileSync(file);
  const restoring = (bytes) => {
    writeFileSync(file, bytes);
    return restore(locationOf(target), file);
  };

  await expect(restoring(good.subarray(0, -4))).rejects.toThrow('cut short');
  await expect(restoring('notes')).rejects.toThrow('not a backup');
  await expect(restoring(gzipSync('{}\n'))).rejects.toThrow('was not made by');
  await expect(restoring(gzipSync('{"harnessmithBackup":1,"migration":"999"}\n'))).rejects.toThrow(
    'newer',
  );
  await expect(restoring(Buffer.concat([good, gzipSync('["pg_class","()"]\n')]))).rejects.toThrow(
    'not a row',
  );
  await expect(restore(locationOf(target), `${file}.gone`)).rejects.toThrow('no such file');
  expect(await using(target, holdsData)).toBe(false);
});

test('a folder with no store is not backed up as an empty one', async () => {
  const dataDir = folderWith();

  await expect(backUp({ dataDir }, join(dataDir, 'store.gz'))).rejects.toThrow('no store');
  expect(readdirSync(dataDir)).toEqual([]);
});

test('a copy of the data folder opens without its empty folders, and says so if it lacks more', async () => {
  const storage = await releasedStore();
  const root = join(storage.variables.DATA_DIR, 'postgres');
  for (const name of readdirSync(root, { recursive: true }).toSorted(
    (a, b) => b.length - a.length,
  )) {
    const path = join(root, name);
    if (statSync(path).isDirectory() && readdirSync(path).length === 0)
      rmSync(path, { recursive: true });
  }
  expect(await using(storage, holdsData)).toBe(true);

  rmSync(join(root, 'global'), { recursive: true });
  const { status, stderr } = await harnessmith(['serve'], { env: storage.variables });

  expect(status).not.toBe(0);
  expect(stderr).toContain('Cannot open the embedded store');
  expect(stderr).not.toMatch(/^\s+at /m);
});

test.runIf(TEST_DATABASE_URL)(
  'an empty Postgres is refused beside an embedded store, until that is moved',
  async () => {
    const { dataDir } = locationOf(await releasedStore());
    const both = { url: locationOf(await scratch()).url, dataDir };
    await expect(openDatabase(both, console.error)).rejects.toThrow('holds an embedded store');

    const file = newFile();
    await backUp({ dataDir }, file);
    await restore(both, file);

    const { pool, close } = await openDatabase(both, console.error);
    expect(await holdsData(pool).finally(close)).toBe(true);
  },
);

test('a backup replaces an earlier backup, and no other file', async () => {
  const [file, location] = [newFile(), locationOf(await releasedStore())];
  await backUp(location, file);
  expect(await backUp(location, file)).toBeGreaterThan(0);

  writeFileSync(file, 'notes');
  await expect(backUp(location, file)).rejects.toThrow('is no backup');
  expect(readFileSync(file, 'utf8')).toBe('notes');
});
