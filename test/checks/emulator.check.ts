import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Octokit } from '@octokit/rest';
import { createEmulator } from 'emulate';
import { expect, onTestFinished, test, vi } from 'vitest';
import { harnessmith, serveCli } from '../support/cli.ts';
import { APP } from '../support/github/fake-github.ts';

const repo = { owner: 'acme', repo: 'shop' };
const project = join(process.env.CORPUS ?? '', 'projects/context-evaluator');

/** A GitHub that we did not write, with one repository that holds one file. */
async function emulatorWith(path, text) {
  const app = {
    app_id: APP.id,
    slug: 'harnessmith',
    name: 'Harnessmith',
    private_key: APP.pem,
    permissions: { metadata: 'read', contents: 'write', pull_requests: 'write', issues: 'write' },
    installations: [{ installation_id: 1, account: repo.owner, repository_selection: 'all' }],
  };
  const github = {
    users: [{ login: repo.owner }],
    repos: [{ owner: repo.owner, name: repo.repo, auto_init: true }],
    apps: [app],
  };
  const seed = { tokens: { owner: { login: repo.owner } }, github };
  const emulator = await createEmulator({
    service: 'github',
    port: 0,
    hostname: '127.0.0.1',
    seed,
  });
  onTestFinished(() => emulator.close());
  const { repos, pulls } = new Octokit({ baseUrl: emulator.url, auth: 'owner' }).rest;
  await repos.createOrUpdateFileContents({
    ...repo,
    path,
    message: 'Add',
    content: Buffer.from(text).toString('base64'),
  });
  return { emulator, repos, pulls };
}

/** The built server and curl against the emulator. */
async function pullRequestFor(path, text, sessions) {
  const { emulator, repos, pulls } = await emulatorWith(path, text);
  const { url } = await serveCli({
    APP_ID: String(APP.id),
    PRIVATE_KEY: APP.pem,
    WEBHOOK_SECRET: APP.webhook_secret,
    GITHUB_API_URL: emulator.url,
    ADMIN_TOKEN: 'token',
    // The emulator's App has no owner.
    ALLOWED_OWNERS: repo.owner,
  });
  for (const name of readdirSync(sessions)) {
    const upload = [
      '-H',
      'Authorization: Bearer token',
      '--data-binary',
      `@${join(sessions, name)}`,
    ];
    await promisify(execFile)('curl', [
      '-sS',
      '--fail-with-body',
      ...upload,
      `${url}/api/v1/repos/acme/shop/sessions`,
    ]);
  }

  const list = async () => (await pulls.list({ ...repo, state: 'all' })).data;
  await vi.waitUntil(async () => (await list()).length > 0, { timeout: 30_000, interval: 500 });
  const [pull, ...others] = await list();
  expect(others).toEqual([]);
  const { data } = await repos.getContent({ ...repo, path, ref: pull.head.ref });
  const [before, after] = [text, Buffer.from(data.content, 'base64').toString()].map((it) =>
    it.split('\n'),
  );
  return {
    ...pull,
    changedLines: after.flatMap((line, index) => (line === before[index] ? [] : index + 1)),
  };
}

test('the example sessions end in one pull request', async () => {
  const pull = await pullRequestFor(
    'AGENTS.md',
    readFileSync('examples/shop/AGENTS.md', 'utf8'),
    'examples/sessions',
  );

  expect(pull).toMatchObject({ state: 'open', changedLines: [7] });
});

test('`run` opens one pull request, and not again once it is closed', async () => {
  const text = readFileSync('examples/shop/AGENTS.md', 'utf8');
  const { emulator, pulls } = await emulatorWith('AGENTS.md', text);
  const env = { GITHUB_API_URL: emulator.url, GH_TOKEN: 'owner' };
  const states = async () => {
    const { stderr } = await harnessmith(['run', 'examples/sessions', '--to', 'acme/shop'], {
      env,
    });
    expect(stderr).toBe('');
    return (await pulls.list({ ...repo, state: 'all' })).data.map(({ state }) => state);
  };

  expect([await states(), await states()]).toEqual([['open'], ['open']]);
  await pulls.update({ ...repo, pull_number: 1, state: 'closed' });
  expect(await states()).toEqual(['closed']);
});

test.runIf(existsSync(project))(
  "a real project's sessions amend the line that causes its failures",
  async () => {
    const text = readFileSync(join(project, 'repo/CLAUDE.md.txt'), 'utf8');

    const pull = await pullRequestFor('CLAUDE.md', text, join(project, 'sessions'));

    console.log(`${pull.title}\n\n${pull.body}`);
    expect(pull).toMatchObject({
      state: 'open',
      changedLines: [858],
      body: expect.stringMatching(
        /Claude Code, session `\w{8}:\d+`\n\n- The agent ran `rtk bun run test\b/,
      ),
    });
  },
);
