import { afterAll, expect, test, vi } from 'vitest';
import { openBackend, openQueue, startWorker } from '../../src/adapters/queue.ts';
import { openDatabase } from '../../src/adapters/store/database.ts';
import { advisoryLocks } from '../../src/adapters/store/locks.ts';
import { owedJobs } from '../../src/adapters/store/owed.ts';
import { RepositoryStore, saveRepository } from '../../src/adapters/store/repositories.ts';
import { emptyStorage } from '../support/storage.ts';

const storage = await emptyStorage();
const { DATABASE_URL: url, DATA_DIR: dataDir, REDIS_URL: redisUrl } = storage.variables;
const onError = console.error;
const { store, pool, close } = await openDatabase({ url, dataDir }, onError);
afterAll(() => close().then(storage.remove));

test("a quiet repository's job goes before a busy one's backlog", async () => {
  const backend = await openBackend({ redisUrl, pool }, onError);
  const backlogOf = async (id) => (await owedJobs(store, 'request', id)).length;
  const open = () =>
    openQueue(backend, { name: 'test', delayMs: 0, retryMs: 1, backlogOf, onError });
  // Each stands for another process, or a later minute, which must not start the count anew.
  const queues = Array.from({ length: 10 }, open);
  for (const [key, id] of [...Array(20).fill('1'), '2'].entries()) {
    await saveRepository(store, { id, installationId: '1', owner: 'acme', name: id });
    await new RepositoryStore(store, id).requests.add({ type: 'check', head: String(key) });
    await queues[key % 10].add(`${id}.${key}`, { repositoryId: id });
  }

  const order = [];
  const stop = startWorker(backend, 'test', { run: async (id) => void order.push(id) }, onError);
  await vi.waitUntil(() => order.length === 21, 20_000);
  await Promise.all([stop(), ...queues.map((queue) => queue.close())]);
  backend.close();

  expect(order.slice(0, 4)).toContain('2.20');
});

test('a job cannot run twice at once, whatever the queue has forgotten', async () => {
  const here = advisoryLocks(pool);
  // Only a server has a second connection, as another process would.
  const there = url ? advisoryLocks(pool) : here;
  const again = () => there.exclusively('job', async () => {});
  let inner;

  const outer = await here.exclusively('job', async () => (inner = await again()));

  expect([outer, inner, await again()]).toEqual([true, false, true]);
  await Promise.all([here.close(), there.close()]);
});
