import { Readable } from 'node:stream';
import { expect, test, vi } from 'vitest';
import { saveRepository } from '../../src/adapters/store/repositories.ts';
import { readUpload } from '../../src/adapters/upload-reader.ts';
import { INSTALLATION_ID } from '../support/github/fake-github.ts';
import { failsThenWorks, sessions } from '../support/transcripts.ts';
import { useWorld } from '../support/world.ts';

const world = useWorld();
const FILES = { 'AGENTS.md': 'Run `npm test`.\n' };
const npmTest = failsThenWorks('npm test', 'pnpm test');

test.each([
  [/GET .*\/git\/blobs/, 'before'],
  [/GET .*\/pulls/, 'before'],
  [/POST .*\/git\/trees/, 'after'],
  [/POST .*\/git\/commits/, 'after'],
  [/POST .*\/git\/refs/, 'before'],
  [/POST .*\/git\/refs/, 'after'],
  [/POST .*\/pulls/, 'before'],
  [/POST .*\/pulls/, 'after'],
])(
  'GitHub fails on %s, %s it takes effect, and there is still one pull request',
  async (route, when) => {
    const repo = world.installOn(FILES);
    const fault = world.github.failOnce(route, when);

    await repo.upload(sessions(3, npmTest));

    expect(fault.hasHappened).toBe(true);
    expect(repo.pulls).toHaveLength(1);
    expect(repo.proposedFiles()).toEqual({ 'AGENTS.md': 'Run `pnpm test`.\n' });
    expect(await repo.rows('proposals')).toMatchObject([{ state: 'open', number: 1 }]);
  },
);

test('an upload during a GitHub outage is refused, so that the client tries again', async () => {
  const repo = world.installOn(FILES);
  for (let count = 0; count < 4; count++) world.github.failOnce(/GET .*\/installation/);

  const response = await repo.send(sessions(1, npmTest)[0]);

  expect(response.status).toBe(502);
  expect((await response.json()).error).toContain('Try again');
});

test('sessions that were stored but never queued are picked up after a restart', async () => {
  const repo = world.installOn(FILES);
  const { owner, name } = repo;
  const id = String(repo.id);
  await saveRepository(world.store, { id, owner, name, installationId: String(INSTALLATION_ID) });
  for (const transcript of sessions(3, npmTest)) {
    await repo.db.sessions.save(
      await readUpload(Readable.from([Buffer.from(transcript)])),
      'admin',
    );
  }

  await world.restart();
  await world.settled();

  expect(repo.openPullRequests()).toHaveLength(1);
});

test('a change that lost its line while GitHub was failing makes way for the next', async () => {
  const repo = world.installOn(FILES);
  const faults = Array.from({ length: 6 }, () => world.github.failOnce(/POST .*\/pulls/));
  const python = failsThenWorks('python seed.py', 'python3 seed.py');
  for (const transcript of [...sessions(4, npmTest), ...sessions(2, python)])
    await repo.send(transcript);
  await vi.waitUntil(() => faults.at(-1).hasHappened, 20_000);

  repo.push({ 'AGENTS.md': 'Run `pnpm test`.\n' }, { date: '2026-12-01T00:00:00Z' });
  await repo.upload(sessions(1, python));

  expect(repo.proposedFiles()['AGENTS.md']).toContain('python3');
});

test('a pull request that the store has forgotten is still the only one', async () => {
  const repo = world.installOn(FILES);
  await repo.upload(sessions(3, npmTest));
  await world.store.deleteFrom('proposals').where('repositoryId', '=', String(repo.id)).execute();

  await repo.upload(sessions(9, failsThenWorks('python seed.py', 'python3 seed.py')));

  expect(repo.pulls).toHaveLength(1);
});

test('work for a repository that has gone is given up, not retried for ever', async () => {
  const repo = world.installOn(FILES);
  await repo.upload(sessions(3, npmTest));
  world.github.repositories.pop();

  await repo.close();

  expect(await repo.rows('proposals')).toMatchObject([{ state: 'open' }]);
});
