import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { serveCli } from '../support/cli.ts';
import { APP, FakeGitHub } from '../support/github/fake-github.ts';
import { FakeRepository } from '../support/github/fake-repository.ts';
import { asks, claudeCode, read } from '../support/transcripts.ts';

test('a small gzip of very many JSON values is refused within a heap of 400 MB', async () => {
  const github = await new FakeGitHub().start();
  onTestFinished(() => github.stop());
  const repo = new FakeRepository({});
  github.repositories.push(repo);
  const { url } = await serveCli({
    NODE_OPTIONS: '--max-old-space-size=400',
    APP_ID: String(APP.id),
    PRIVATE_KEY: APP.pem,
    WEBHOOK_SECRET: APP.webhook_secret,
    GITHUB_API_URL: github.url,
    ADMIN_TOKEN: 'admin',
  });
  const send = async (text) => {
    const response = await fetch(`${url}/api/v1/repos/${repo.owner}/${repo.name}/sessions`, {
      method: 'POST',
      headers: { authorization: 'Bearer admin' },
      body: gzipSync(text),
    });
    return `${response.status} ${(await response.json()).error}`;
  };
  const hello = claudeCode([asks('Hello')]);
  const objects = `[${'{},'.repeat(10e6)}{}]`;
  const badEvents = `"events":[${'{"type":"call"},'.repeat(900_000)}`;
  const badSession = JSON.stringify(await read(hello)).replace('"events":[', badEvents);

  expect(await send(objects)).toMatch(/^413 .*1 million objects and lists/);
  expect(await send(hello + objects)).toMatch(/^413 .*objects and lists/);
  expect(await send(`[\n${objects}\n]`)).toMatch(/^413 .*objects and lists/);
  expect(await send(`[\n/*"*/${objects}\n]`)).toMatch(/^413 .*objects and lists/);
  expect(await send(`[{},${'0,'.repeat(15e6)}0]`)).toMatch(/^413 .*5 million values/);
  expect(await send(`[${'\n'.repeat(30e6)}]`)).toMatch(/^413 .*5 million values/);
  expect(await send(`[${'{},'.repeat(900_000)}{}]`)).toMatch(/^400 .*JSON of no agent/);
  expect(await send('{}\n'.repeat(10e6))).toMatch(/^400 .*JSON of no agent/);
  expect(await send(badSession)).toMatch(/^400 The session is not valid at events/);
  expect(await send(hello)).toMatch(/^202/);
}, 240_000);
