// Peak memory and CPU of a `run` that opens a pull request on a fake GitHub, with no cache and then
// with one: node test/bench/run-memory.mjs
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { CLI, scratchFolder, SHOP, usageOf } from './processes.mjs';

const MOST_MEGABYTES = 400;

if (isMainThread) await measure();
else await serveGitHub();

async function measure() {
  const home = scratchFolder();
  // The fake is TypeScript, and has a thread of its own because `usageOf` blocks this one.
  const { build } = await import('rolldown');
  const input = ['fake-github', 'fake-repository'].map((it) => `test/support/github/${it}.ts`);
  await build({ input, platform: 'node', output: { dir: home, entryFileNames: '[name].mjs' } });

  for (const name of ['No cache', 'Warm cache']) {
    const github = new Worker(new URL(import.meta.url), { workerData: home });
    const [url] = await once(github, 'message');
    const { cpu, megabytes } = usageOf(
      [CLI, 'run', join(SHOP, '../sessions'), '--repo', SHOP, '--to', 'acme/shop'],
      home,
      { GITHUB_API_URL: url, GH_TOKEN: 'dummy-token' },
    );
    github.postMessage('count', []);
    const [pulls] = await once(github, 'message');
    await github.terminate();
    console.log(`${name}: peak memory ${Math.round(megabytes)} MB, ${cpu.toFixed(1)} s of CPU`);
    if (pulls !== 1) throw new Error(`The run opened ${pulls} pull requests.`);
    if (megabytes >= MOST_MEGABYTES) process.exitCode = 1;
  }
}

async function serveGitHub() {
  const { FakeGitHub } = await import(join(workerData, 'fake-github.mjs'));
  const { FakeRepository } = await import(join(workerData, 'fake-repository.mjs'));
  const files = readdirSync(SHOP).map((name) => [name, readFileSync(join(SHOP, name), 'utf8')]);
  const shop = Object.assign(new FakeRepository(Object.fromEntries(files)), {
    name: 'shop',
    installationId: undefined,
    permissions: { maintainer: { id: 500, permission: 'write' } },
  });
  const github = await new FakeGitHub().start();
  github.users.set('dummy-token', { id: 500, login: 'maintainer', type: 'User' });
  github.repositories.push(shop);
  parentPort.on('message', () => parentPort.postMessage(shop.pulls.length, []));
  parentPort.postMessage(github.url, []);
}
