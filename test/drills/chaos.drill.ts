// Nothing that was acknowledged is lost, whatever fails. DRILL_REPOSITORIES sets the size.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openDatabase } from '../../src/adapters/store/database.ts';
import { addRun, unformatted } from '../support/ci.ts';
import { decisionOn } from '../support/fake-anthropic.ts';
import { FakeGitHub, INSTALLATION_ID } from '../support/github/fake-github.ts';
import { FakeRepository } from '../support/github/fake-repository.ts';
import { webhookPayload } from '../support/github/webhook-payloads.ts';
import { embedded, emptyStorage } from '../support/storage.ts';
import { asks, claudeCode, failsThenWorks } from '../support/transcripts.ts';
import { ADMIN_TOKEN, MAINTAINER } from '../support/world.ts';
import { Daemon } from './daemon.ts';

const REPOSITORIES = Number(process.env.DRILL_REPOSITORIES ?? 100);
const KILLS = Math.max(Math.round(REPOSITORIES * 0.21), 3);
const EACH = { uploads: 12, runs: 6, comments: 2 };
const FAILING = 0.2;
const SWEEP_SECONDS = 5;

const WHOLE = {
  sessions: EACH.uploads,
  runs: EACH.runs,
  pulls: [['open', 'AGENTS.md: run `pnpm test`, not `npm test`', 0]],
  replies: EACH.comments,
  dashboards: 1,
};

const dice = fc.sample(fc.noBias(fc.nat(999)), 10_007);
let throws = 0;
const random = () => dice[throws++ % dice.length] / 1000;

test('on Postgres and Redis, with a web process and two workers', async () => {
  const storage = await emptyStorage();
  const { DATABASE_URL, REDIS_URL } = storage.variables;
  expect(
    [DATABASE_URL, REDIS_URL, process.env.TEST_POSTGRES_RESTART],
    'Run this through .ci/drill',
  ).not.toContain(undefined);
  async function wipeRedis() {
    const redis = new Redis(REDIS_URL);
    await redis.flushdb().finally(() => redis.disconnect());
  }
  const restartPostgres = () =>
    void execFileSync('bash', ['-c', process.env.TEST_POSTGRES_RESTART]);

  const outcomes = await drill(storage, ['web', 'worker', 'worker'], [wipeRedis, restartPostgres]);

  expect(outcomes).toEqual(Array(REPOSITORIES).fill(WHOLE));
});

test('on the embedded store', async () => {
  expect(await drill(await embedded(), ['both'], [])).toEqual(Array(REPOSITORIES).fill(WHOLE));
});

/** Returns how each repository ends up. */
async function drill(storage, roles, disasters) {
  const github = await new FakeGitHub().start();
  const counts = { github: 0, model: 0 };
  github.flakiness = () =>
    random() < FAILING && ++counts.github && { when: random() < 0.5 ? 'before' : 'after' };
  const model = await flakyModel(counts);
  const variables = {
    ...storage.variables,
    SWEEP_SECONDS,
    ANTHROPIC_API_KEY: 'dummy-key',
    ANTHROPIC_BASE_URL: model.url,
  };
  const daemons = await Promise.all(
    roles.map((ROLE) => Daemon.create(github, { ...variables, ROLE })),
  );
  const [web] = daemons;
  onTestFinished(async () => {
    await Promise.all(daemons.map((it) => it.stop('SIGKILL')));
    model.server.close();
    github.stop();
    await storage.remove();
  });
  // They all find the database empty, and migrate it at once.
  await Promise.all(daemons.map((it) => it.start()));
  const start = Date.now();

  const repositories = Array.from(
    { length: REPOSITORIES },
    () => new FakeRepository({ 'AGENTS.md': 'Run `npm test`.\n' }),
  );
  github.repositories.push(...repositories);
  const items = repositories
    .flatMap((repo) => itemsFor(repo, github, web))
    .map((send) => ({ send, place: random() }))
    .sort((a, b) => a.place - b.place);
  const kills = Array.from({ length: KILLS }, (_, index) => async () => {
    const victim = daemons[index % daemons.length];
    victim.assertAlive();
    await victim.stop('SIGKILL');
    await victim.start();
  });
  const troubles = kills.toSpliced(Math.floor(KILLS / 2), 0, ...disasters);
  // Each trouble strikes in the middle of its share of the traffic.
  const share = Math.ceil(items.length / troubles.length);
  for (const trouble of troubles) {
    const batch = items.splice(0, share);
    await Promise.all([
      ...batch.map(({ send }, index) => setTimeout(index * 40).then(send)),
      setTimeout(share * 30).then(trouble),
    ]);
  }

  const isAnswered = (repo) =>
    repo.pulls.length > 0 && repo.issues[0].conversation.length >= 2 * EACH.comments;
  let busyAt = Date.now();
  await vi.waitUntil(
    async () => {
      daemons.forEach((it) => it.assertAlive());
      const hasJobs = /^harnessmith_jobs\{.*\} [1-9]/m.test(
        await (await web.get('/metrics')).text(),
      );
      if (hasJobs || !repositories.every(isAnswered)) busyAt = Date.now();
      return Date.now() - busyAt > 3 * SWEEP_SECONDS * 1000;
    },
    { timeout: 15 * 60_000, interval: 500 },
  );
  expect(await Promise.all(daemons.map((it) => it.stop('SIGTERM')))).toEqual(roles.map(() => 0));

  const { DATABASE_URL: url, DATA_DIR: dataDir } = storage.variables;
  const { store, close } = await openDatabase({ url, dataDir }, console.error);
  const [sessions, runs] = [
    await store.selectFrom('sessions').selectAll().execute(),
    await store.selectFrom('ciRuns').selectAll().execute(),
  ];
  await close();
  const outcomes = repositories.map((repo) => {
    const own = (rows) => rows.filter(({ repositoryId }) => repositoryId === String(repo.id));
    return {
      sessions: own(sessions).filter((it) => it.critiquedSize === it.size).length,
      runs: own(runs).filter(({ dueAt }) => !dueAt).length,
      pulls: repo.pulls.map(({ state, title, conversation }) => [
        state,
        title,
        conversation.length,
      ]),
      replies: repo.issues[0].conversation.length - EACH.comments,
      dashboards: repo.issues.length - 1,
    };
  });
  const missed = github.deliveries.filter(({ status_code }) => status_code !== 200).length;
  console.log(
    `${REPOSITORIES * (EACH.uploads + EACH.runs + EACH.comments)} items for ${REPOSITORIES} repositories took ${Math.round((busyAt - start) / 1000)} s, through ` +
      `${[`${KILLS} kills`, ...disasters.map(({ name }) => name)].join(', ')}, ${counts.github} failures of GitHub, ${counts.model} of the model and ${missed} missed deliveries.`,
  );
  return outcomes;
}

/** An uploader tries until it is acknowledged. GitHub sends a webhook once, unless it is asked again. */
function itemsFor(repo, github, { url }) {
  const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
  const webhook = (event, fields) => {
    const payload = webhookPayload(event, {
      repository: repo,
      installation: { id: INSTALLATION_ID },
      ...fields,
    });
    return () => github.deliver(url, event, payload);
  };
  const upload = (body) => async () => {
    const request = { method: 'POST', headers: { authorization: `Bearer ${ADMIN_TOKEN}` }, body };
    const send = () =>
      fetch(`${url}/api/v1/repos/acme/${repo.name}/sessions`, request).catch(() => undefined);
    await vi.waitUntil(async () => (await send())?.status === 202, {
      timeout: 300_000,
      interval: 500,
    });
  };
  repo.permissions[MAINTAINER.login] = { id: MAINTAINER.id, permission: 'write' };
  const issue = repo.addIssue({ user: MAINTAINER });
  return [
    ...times(EACH.uploads, (index) =>
      upload(claudeCode([asks(`Task ${index}.`), ...failsThenWorks('npm test', 'pnpm test')])),
    ),
    ...times(EACH.runs, (index) =>
      webhook('workflow_run', {
        action: 'completed',
        workflow_run: addRun(repo, `claude/${index}`, index < 2 ? [unformatted()] : []),
      }),
    ),
    ...times(EACH.comments, () =>
      webhook('issue_comment', {
        action: 'created',
        issue: { number: issue.number },
        comment: repo.addComment(issue, '/retro', MAINTAINER),
      }),
    ),
  ];
}

async function flakyModel(counts) {
  // The editor gives no verdict, so the certain change stands.
  const answers = { retro: () => ({ answer: '', points: [], task: null }) };
  const down = new Proxy({}, { get: () => () => ({ status: ++counts.model % 2 ? 429 : 529 }) });
  const server = createServer((request, response) => {
    void text(request).then(
      (body) => {
        const [status, answer, headers] = decisionOn(
          JSON.parse(body),
          random() < FAILING ? down : answers,
        ).response;
        response.writeHead(status, headers).end(answer);
      },
      () => {},
    );
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return { server, url: `http://127.0.0.1:${server.address().port}` };
}
