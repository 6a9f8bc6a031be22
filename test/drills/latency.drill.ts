// How long a webhook waits for its answer, at 100 a second, while a 100 MB upload is being read.
import { execFile } from 'node:child_process';
import { setPriority } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { addRun } from '../support/ci.ts';
import { folderWith } from '../support/cli.ts';
import { APP, FakeGitHub, INSTALLATION_ID } from '../support/github/fake-github.ts';
import { FakeRepository } from '../support/github/fake-repository.ts';
import { webhookPayload } from '../support/github/webhook-payloads.ts';
import { embedded, emptyStorage } from '../support/storage.ts';
import { claudeCode, works } from '../support/transcripts.ts';
import { ADMIN_TOKEN } from '../support/world.ts';
import { Daemon } from './daemon.ts';

const SECONDS = { warmUp: 10, measured: 30 };

test.each([
  ['a web process beside a worker', ['web', 'worker'], emptyStorage],
  ['one process on the same servers', ['both'], emptyStorage],
  ['one process on the embedded store', ['both'], embedded],
])('%s', async (name, roles, makeStorage) => {
  const [github, storage] = [await new FakeGitHub().start(), await makeStorage()];
  const daemons = await Promise.all(
    roles.map((ROLE) => Daemon.create(github, { ...storage.variables, ROLE })),
  );
  onTestFinished(async () => {
    await Promise.all(daemons.map((it) => it.stop('SIGKILL')));
    github.stop();
    await storage.remove();
  });
  await Promise.all(daemons.map((it) => it.start()));
  const [{ url }, worker] = daemons;
  // A worker would have cores of its own. Here it gets what the others leave.
  if (worker) setPriority(worker.child.pid, 19);
  const repositories = Array.from({ length: 20 }, () => new FakeRepository({ 'AGENTS.md': '' }));
  github.repositories.push(...repositories);
  const payloads = repositories.map((repository) =>
    webhookPayload('workflow_run', {
      action: 'completed',
      repository,
      installation: { id: INSTALLATION_ID },
      workflow_run: addRun(repository, 'main', []),
    }),
  );
  const output = Array.from(
    { length: 400 },
    (_, line) => `ok  shop/cart ${line}: the totals of a long order`,
  ).join('\n');
  const transcript = claudeCode(
    Array.from({ length: 5400 }, (_, index) => works(`go test ./part${index}`, output)),
  );
  const folder = folderWith({
    'large.jsonl': transcript,
    'payloads.json': JSON.stringify(payloads),
  });
  const file = join(folder, 'large.jsonl');

  const load = (seconds, first) =>
    promisify(execFile)(process.execPath, [
      'test/drills/send-webhooks.mjs',
      url,
      APP.webhook_secret,
      join(folder, 'payloads.json'),
      seconds,
      first,
    ]).then(({ stdout }) => JSON.parse(stdout));
  await load(SECONDS.warmUp, 0);
  let [isLoaded, uploads] = [true, 0];
  const measuring = load(SECONDS.measured, 1e6).finally(() => (isLoaded = false));
  const curl = [
    '-sS',
    '--fail-with-body',
    '-H',
    `Authorization: Bearer ${ADMIN_TOKEN}`,
    '-X',
    'POST',
    '-T',
    file,
    `${url}/api/v1/repos/acme/${repositories[0].name}/sessions`,
  ];
  for (; isLoaded; uploads++) await promisify(execFile)('curl', curl);
  const answers = await measuring;

  expect(answers.filter(({ status }) => status !== 200)).toEqual([]);
  const times = answers.map(({ ms }) => Math.round(ms)).sort((a, b) => a - b);
  console.log(
    `${name}: p50 ${times[times.length / 2]} ms, p99 ${times[times.length * 0.99]} ms, at most ${times.at(-1)} ms, for ${times.length} webhooks during ${uploads} uploads of ${Math.round(transcript.length / 2 ** 20)} MB`,
  );
});
