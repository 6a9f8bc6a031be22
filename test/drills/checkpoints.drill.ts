// The built server reads 2,000 checkpoints within GitHub's hourly limit, and is killed on the way.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { checkpoint, pushCheckpoints } from '../support/checkpoints.ts';
import { FakeGitHub, INSTALLATION_ID } from '../support/github/fake-github.ts';
import { FakeRepository } from '../support/github/fake-repository.ts';
import { webhookPayload } from '../support/github/webhook-payloads.ts';
import { emptyStorage } from '../support/storage.ts';
import { claudeCode, failsThenWorks, works } from '../support/transcripts.ts';
import { Daemon } from './daemon.ts';

const [SESSIONS, COPIES] = [500, 4];
const TURN = Array.from({ length: 10 }, (_, n) => works(`cat ${n}.ts`, 'A line\n'.repeat(500)));

/** The older half is on the branch, as in a repository that has moved to refs. */
function checkpointsOf(_, n) {
  const start = new Date(Date.now() - (SESSIONS - n) * 3_600_000);
  const [details, layout] = [
    { sessionId: randomUUID(), start },
    n < SESSIONS / 2 ? 'branch' : 'refs',
  ];
  return Array.from({ length: COPIES }, (_, copy) => {
    const steps = [failsThenWorks('npm test', 'pnpm test'), ...Array(copy + 1).fill(TURN)].flat();
    return checkpoint([claudeCode(steps, details)], {
      layout,
      at: new Date(+start + copy * 60_000),
    });
  });
}

const peakOf = ({ child }) =>
  Math.round(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1] / 1024);

test('2,000 checkpoints', { timeout: 900_000 }, async () => {
  const [github, storage] = [await new FakeGitHub().start(), await emptyStorage()];
  const repo = new FakeRepository({ 'AGENTS.md': 'Run `npm test`.\n' });
  github.repositories.push(Object.assign(repo, { countsRequests: true }));
  const all = pushCheckpoints(repo, Array.from({ length: SESSIONS }, checkpointsOf).flat());
  const bytes = all.flatMap((it) => it.entries).reduce((sum, it) => sum + it.content.length, 0);
  const server = await Daemon.create(github, { ...storage.variables, SWEEP_SECONDS: 10 });
  onTestFinished(async () => {
    await server.stop('SIGKILL');
    github.stop();
    await storage.remove();
  });
  const until = (isDone) => vi.waitUntil(isDone, { timeout: 800_000, interval: 100 });

  await server.start();
  const [idle, start] = [peakOf(server), Date.now()];
  const installed = {
    action: 'created',
    installation: { id: INSTALLATION_ID },
    repositories: [repo],
  };
  await github.deliver(server.url, 'installation', webhookPayload('installation', installed));
  await until(() => repo.requestsLeft < 3500);
  const first = peakOf(server);
  await server.stop('SIGKILL');
  expect(repo.pulls).toEqual([]);
  await server.start();
  await until(() => repo.issues[0]);

  expect(repo.pulls).toHaveLength(1);
  expect(repo.issues[0].body).toContain(`**${SESSIONS} sessions**`);
  console.log(
    `${all.length} checkpoints of ${SESSIONS} sessions, ${Math.round(bytes / 2 ** 20)} MB: ${5000 - repo.requestsLeft} requests, ${Math.round((Date.now() - start) / 1000)} s. Peak memory: ${idle} MB on starting, ${first} MB before the kill, ${peakOf(server)} MB after it`,
  );
});
