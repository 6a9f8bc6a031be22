import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import { recordFailure } from '../../src/adapters/store/owed.ts';
import { issueToken } from '../../src/adapters/store/credentials.ts';
import { addRun } from '../support/ci.ts';
import { harnessmith } from '../support/cli.ts';
import { asks, claudeCode, failsThenWorks, sessions, works } from '../support/transcripts.ts';
import { ADMIN_TOKEN, MAINTAINER, useWorld } from '../support/world.ts';

const world = useWorld({}, { retryMs: 1 });
const FILES = { 'AGENTS.md': 'Run `npm test`.\n' };
const npmTest = failsThenWorks('npm test', 'pnpm test');
const longAgo = (days) => new Date(Date.now() - days * 86_400_000);
const asOperator = (...args) =>
  harnessmith([...args, '--server', world.server.url], { env: { ADMIN_TOKEN } });
const tokenOf = async (id, canRead) =>
  (await issueToken(world.store, { userId: String(id), name: MAINTAINER.login, canRead })).token;

test('a rate limit delays a job until it ends, and is no failure', async () => {
  const repo = world.installOn(FILES);
  await repo.upload(sessions(2, npmTest));
  world.github.failOnce(/POST .*\/pulls/, 'before', 403, { 'retry-after': '1' });

  await repo.upload(sessions(1, npmTest));

  expect(repo.openPullRequests()).toHaveLength(1);
  const metrics = await fetch(`${world.server.url}/metrics`, {
    headers: { authorization: `Bearer ${ADMIN_TOKEN}` },
  });
  expect(await metrics.text()).toMatch(
    /job_duration_seconds_count\{queue="reconcile",outcome="delayed"\} 1\n[^]*harnessmith_jobs\{queue="critique",state="waiting"\} 0/,
  );
});

test('a job that keeps failing is parked, and the operator sees it and retries it', async () => {
  const repo = world.installOn(FILES);
  const job = `judge-${repo.id}`;
  const rounds = async () =>
    (
      await world.store
        .selectFrom('jobFailures')
        .select('rounds')
        .where('job', '=', job)
        .executeTakeFirst()
    )?.rounds;
  world.github.flakiness = (route) =>
    route.includes(`${repo.name}/git/`) && { when: 'before', status: 401 };
  await world.deliver('push', { ref: 'refs/heads/main', repository: repo });
  await vi.waitUntil(rounds, 20_000);
  await world.store.updateTable('jobFailures').set({ rounds: 5 }).where('job', '=', job).execute();
  world.github.flakiness = () => undefined;

  await world.sweep();
  expect((await asOperator('jobs')).stdout).toMatch(new RegExp(`^${job} .* A fault`));
  expect((await world.api('GET /jobs', (await repo.issueToken()).token)).status).toBe(403);

  expect((await asOperator('jobs', 'retry', job)).stdout).toContain('Queued 1 job');
  await world.settled();
  expect(await rounds()).toBeUndefined();
});

test('the sweep looks at an open pull request again after an hour without news', async () => {
  const repo = world.installOn(FILES);
  await repo.upload(sessions(3, npmTest));
  const pull = Object.assign(repo.openPullRequest(), { state: 'closed' });
  const sweepAfter = async (minutes) => {
    await world.store
      .updateTable('repositories')
      .set({ reconciledAt: longAgo(minutes / 24 / 60) })
      .where('id', '=', String(repo.id))
      .execute();
    await world.sweep();
    await world.settled();
    return repo.said(pull).length;
  };

  expect([await sweepAfter(59), await sweepAfter(61)]).toEqual([0, 1]);
});

test('a webhook that was missed while the server was down is delivered again, once', async () => {
  const repo = world.installOn(FILES);
  await world.pause();
  await world.deliver('workflow_run', {
    action: 'completed',
    workflow_run: addRun(repo, 'work', []),
    repository: repo,
  });

  await world.restart();
  await vi.waitUntil(
    async () =>
      (await repo.rows('ciRuns')).length === 1 && world.github.deliveries[0].status_code === 200,
    20_000,
  );
  const { length } = world.github.deliveries;
  await world.sweep();
  await world.settled();

  expect(world.github.deliveries).toHaveLength(length);
});

test('a webhook that is too large, unsigned or cannot be stored gets an error without internals', async () => {
  const post = (body) => fetch(`${world.server.url}/api/github/webhooks`, { method: 'POST', body });
  const unstorable = await world.github.deliver(world.server.url, 'push', {
    ref: 'refs/heads/main',
    repository: { id: 'x', full_name: 'a/b', default_branch: 'main' },
  });
  world.github.deliveries.shift();

  expect([(await post(Buffer.alloc(26 * 1024 * 1024))).status, (await post('{}')).status]).toEqual([
    413, 400,
  ]);
  expect([unstorable.status, await unstorable.json()]).toEqual([
    500,
    { error: 'The event could not be stored.' },
  ]);
  expect((await fetch(`${world.server.url}/readyz`)).status).toBe(200);
});

test('a body may come in chunks or be absent, and must be JSON', async () => {
  const post = async (...chunks) => {
    const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };
    const body = chunks.length > 0 ? Readable.from(chunks.map((it) => Buffer.from(it))) : undefined;
    const request = { method: 'POST', headers, body, duplex: 'half' };
    return (await fetch(`${world.server.url}/api/v1/jobs/retry`, request)).status;
  };

  expect([
    await post('{', '}'),
    await post(),
    await post('{job: 1}'),
    await post(' '.repeat(11_000)),
  ]).toEqual([200, 200, 400, 413]);
});

test('a large upload is read like a small one, and refused like one', async () => {
  const repo = world.installOn(FILES);
  const large = claudeCode([...npmTest, works('cat log', 'x\n'.repeat(500_000))]);

  const [good, empty, cut] = [
    await repo.send(gzipSync(large)),
    await repo.send('{}\n'.repeat(300_000)),
    await repo.send(gzipSync(large).subarray(0, -20)),
  ];

  expect([good.status, (await empty.json()).error, (await cut.json()).error]).toEqual([
    202,
    expect.stringContaining('not a transcript'),
    expect.stringContaining('cut short'),
  ]);
  await world.settled();
  expect(await repo.rows('sessions')).toMatchObject([
    { failures: [{ call: { text: 'npm test' } }] },
  ]);
});

test('sessions expire, while their weakness, the decision and the cited quotes stay', async () => {
  const repo = world.installOn(FILES);
  await repo.upload([claudeCode(npmTest, { sessionId: 'old1' }), ...sessions(2, npmTest)]);
  await repo.close();
  await world.store
    .updateTable('sessions')
    .set({ uploadedAt: longAgo(91) })
    .where('repositoryId', '=', String(repo.id))
    .execute();
  await repo.upload(sessions(1, npmTest));

  await world.sweep();
  await repo.reconcile();

  expect((await repo.rows('sessions')).filter(({ session }) => session)).toHaveLength(1);
  expect(repo.dashboard().body).toContain('declined, #1)\n  4 times in 4 sessions');
  const shown = await world.api(
    `POST /repos/acme/${repo.name}/history/show`,
    await tokenOf(MAINTAINER.id, true),
    { session: 'old1' },
  );
  expect((await shown.json()).text).toContain('npm: command not found');
  expect((await (await repo.send(claudeCode(npmTest, { sessionId: 'old1' }))).json()).status).toBe(
    'stored',
  );
});

test('forget deletes a session with its subagents and its citations, for its uploader or the operator', async () => {
  const repo = world.installOn(FILES);
  const [uploader, reader] = [
    await tokenOf(MAINTAINER.id, false),
    await tokenOf(MAINTAINER.id, true),
  ];
  await repo.send(claudeCode([asks('Mine.')], { sessionId: 'mine1' }), uploader);
  await repo.upload([
    claudeCode(npmTest, { sessionId: 'gone1' }),
    claudeCode(npmTest, { sessionId: 'gone1', agentId: 'a' }),
    ...sessions(3, npmTest),
  ]);
  await repo.ask('/retro');
  const forget = async (id, token) =>
    (await world.api(`DELETE /repos/acme/${repo.name}/sessions/${id}`, token)).status;

  expect([
    await forget('mine1', uploader),
    await forget('gone1', reader),
    await forget('m', reader),
    await forget('mine1', reader),
  ]).toEqual([403, 404, 400, 200]);
  expect((await asOperator('forget', 'gone1', '--to', `acme/${repo.name}`)).stdout).toContain(
    'Deleted gone1 and 1 subagent',
  );
  await world.settled();

  const tables = await Promise.all(
    ['sessions', 'ledgers', 'proposals', 'retrospectives', 'requests'].map((table) =>
      repo.rows(table),
    ),
  );
  expect(JSON.stringify(tables) + repo.openPullRequest().body).not.toContain('gone1');
});

test('uninstalling deletes the data after the grace period, unless the App is back by then', async () => {
  const [gone, back] = [world.installOn(FILES), world.installOn(FILES)];
  gone.isPrivate = false;
  for (const repo of [gone, back]) {
    await repo.upload(sessions(1, npmTest));
    repo.installationId = 0;
  }
  await world.deliver('installation_repositories', {
    action: 'removed',
    repositories_removed: [gone, back],
  });
  await world.settled();
  await world.sweep();
  expect(await gone.rows('sessions')).toHaveLength(1);

  await recordFailure(world.store, String(gone.id), `reconcile-${gone.id}`, new Error('A fault'));
  back.installationId = 88;
  await world.store
    .updateTable('repositories')
    .set({ removedAt: longAgo(31) })
    .where('removedAt', 'is not', null)
    .execute();
  await world.sweep();

  expect([await gone.rows('sessions'), await back.rows('sessions')]).toMatchObject([
    [],
    { length: 1 },
  ]);
  expect(await gone.rows('jobFailures')).toEqual([]);
});

test('a late event from an earlier installation does not lose the repository', async () => {
  const repo = Object.assign(world.installOn(FILES), { installationId: 88 });
  await repo.upload(sessions(3, npmTest));
  repo.openPullRequest().state = 'closed';

  await repo.announce('push', { ref: 'refs/heads/main', installation: { id: 77 } });

  expect(repo.said(repo.pulls[0])).toHaveLength(1);
});
