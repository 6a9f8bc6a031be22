import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { checkoutOf, folderWith, git, harnessmith, hasGit } from '../support/cli.ts';
import { loopback } from '../support/loopback.ts';
import { asks, claudeCode } from '../support/transcripts.ts';
import { ADMIN_TOKEN, useWorld } from '../support/world.ts';

const world = useWorld();

/** A teammate's machine, with a checkout and one Claude Code session that has a subagent. */
function machine() {
  const repo = world.installOn({});
  const cwd = checkoutOf(repo);
  const HOME = folderWith({
    '.claude/projects/p/s.jsonl': claudeCode([asks('Hello')], { sessionId: 's', cwd }),
    '.claude/projects/p/s/subagents/agent-a.jsonl': claudeCode([asks('Look')], {
      sessionId: 's',
      agentId: 'a',
      cwd,
    }),
  });
  const run = (args, { env = {}, input = '' } = {}) =>
    harnessmith(args, { cwd, env: { HOME, ...env }, input });
  const payload = JSON.stringify({
    session_id: 's',
    cwd,
    transcript_path: join(HOME, '.claude/projects/p/s.jsonl'),
  });
  const hook = (moment) => run(['hook', moment], { input: payload });
  const logIn = () => {
    world.github.person = { id: 1, login: 'dev' };
    repo.permissions.dev = { id: 1, permission: 'write' };
    return run(['login', world.server.url]);
  };
  return { repo, cwd, HOME, run, hook, logIn };
}

describe.runIf(hasGit)('a teammate', () => {
  test('logs in, uploads, and logs out', async () => {
    const { repo, HOME, run, logIn } = machine();
    const file = join(HOME, '.config/harnessmith/login.json');

    expect((await logIn()).stdout).toMatch(
      /is uploaded when it ends[^]*privacy --no-text[^]*enter the code ABCD-1234\nLogged in to .* as dev/,
    );
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect((await run(['upload'])).stdout).toBe(
      `Uploaded 2 sessions to acme/${repo.name}. 0 were there already.\n`,
    );

    const printed = (await run(['upload', '--dry-run'])).stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect((await repo.rows('sessions')).map(({ session }) => session)).toEqual(
      expect.arrayContaining(printed),
    );

    const { token } = JSON.parse(readFileSync(file, 'utf8'));
    await run(['logout']);
    expect((await repo.send('Hello', token)).status).toBe(401);
    expect((await run(['upload'])).stderr).toContain('harnessmith login');
  });

  test('is told when the operator has not enabled the device flow, or the address is not https', async () => {
    const { run, logIn } = machine();
    world.github.isDeviceFlowEnabled = false;

    expect(
      (await logIn().finally(() => (world.github.isDeviceFlowEnabled = true))).stderr,
    ).toContain('Enable Device Flow');
    expect((await run(['login', 'http://smith.invalid'])).stderr).toContain('not an https address');
  });

  test('who has not logged in is left alone by the hooks', async () => {
    const { HOME, hook } = machine();

    for (const moment of ['start', 'end'])
      expect(await hook(moment)).toMatchObject({ status: 0, stdout: '', stderr: '' });
    expect(readdirSync(HOME)).toEqual(['.claude']);
  });

  test('ends a session while the server is down, and it arrives later with its starting commit', async () => {
    const { repo, cwd, HOME, run, hook, logIn } = machine();
    await logIn();
    const commit = git(cwd, 'rev-parse', 'HEAD');
    await hook('start');
    git(cwd, 'commit', '--allow-empty', '-m', 'Work');
    const state = join(HOME, '.local/state/harnessmith');

    await world.pause();
    expect(await hook('end')).toMatchObject({ status: 0, stdout: '' });
    await vi.waitUntil(() => readdirSync(state).includes('last-upload.json'), 20_000);
    await world.restart();
    await vi.waitUntil(() => readdirSync(join(state, 'outbox')).length === 0, 40_000);

    expect(await repo.rows('sessions')).toMatchObject([
      { session: { commit } },
      { session: { commit } },
    ]);
    expect((await run(['doctor'])).stdout).toMatch(/takes your uploads[^]*worked/);
  });

  test("sees which uploads wait and why, and the next session's end sends them", async () => {
    const { repo, cwd, HOME, run, hook, logIn } = machine();
    await logIn();
    const doctor = async () => (await run(['doctor'])).stdout.replace(/\s+/g, ' ');
    const { dev } = repo.permissions;
    delete repo.permissions.dev;

    await hook('end');
    await expect
      .poll(doctor, { timeout: 20_000 })
      .toMatch(/Session s of .* waits to be uploaded. dev has no write access/);

    repo.permissions.dev = dev;
    await run(['hook', 'end'], { input: JSON.stringify({ session_id: 'quit-at-once', cwd }) });
    const outbox = join(HOME, '.local/state/harnessmith/outbox');
    await vi.waitUntil(() => readdirSync(outbox).length === 0, 20_000);
    expect(await repo.rows('sessions')).toHaveLength(2);
    expect(await doctor()).not.toContain('waits');
  });

  test("uses a repository's token until the operator revokes it", async () => {
    const { repo, run } = machine();
    const operator = (...args) =>
      run(['token', ...args, '--server', world.server.url], { env: { ADMIN_TOKEN } });
    const { id, token } = (
      await operator('issue', `acme/${repo.name}`, '--name', 'sandbox', '--json')
    ).json();

    await run(['login', world.server.url, '--with-token'], { input: token });
    expect((await run(['upload'])).status).toBe(0);
    expect((await operator('list', `acme/${repo.name}`)).stdout).toMatch(
      new RegExp(`^${id} .* sandbox`),
    );

    await operator('revoke', `acme/${repo.name}`, id);
    expect(await run(['upload'])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('revoked'),
    });
  });
});

test("the newest upload goes first, and neither a server's fault nor a proxy's holds up the rest", async () => {
  const faults = { newest: [500, '{"error":"It failed."}'], large: [413, '<h1>Too large</h1>'] };
  const tried = [];
  const { url } = await loopback((request, response) => {
    const [, name] = /acme\/(\w+)\/sessions/.exec(request.url) ?? [];
    const [status, body] = (!tried.includes(name) && faults[name]) || [200, '{"status":"stored"}'];
    if (name) tried.push(name);
    response.writeHead(status).end(body);
  });
  const root = folderWith();
  const files = ['oldest', 'large', 'newest'].flatMap((sessionId, endedAt) => [
    [`.claude/projects/p/${sessionId}.jsonl`, claudeCode([asks('Hi')], { sessionId, cwd: root })],
    [
      `.local/state/harnessmith/outbox/${endedAt}.json`,
      JSON.stringify({ sessionId, root, targets: [`acme/${sessionId}`], endedAt }),
    ],
  ]);
  const HOME = folderWith({
    ...Object.fromEntries(files),
    '.config/harnessmith/login.json': JSON.stringify({ server: url, token: 'dummy' }),
  });

  await harnessmith(['hook', 'flush'], { env: { HOME } });

  expect(tried).toEqual(['newest', 'large', 'oldest', 'newest', 'large']);
  expect(readdirSync(join(HOME, '.local/state/harnessmith/outbox'))).toEqual([]);
});

test('an Actions job uploads with no secret', async () => {
  world.variables = { PUBLIC_URL: world.server.url };
  await world.restart();
  const repo = world.installOn({});
  const env = {
    GITHUB_ACTIONS: 'true',
    GITHUB_REPOSITORY: `acme/${repo.name}`,
    ACTIONS_ID_TOKEN_REQUEST_URL: `${world.github.url}/job-token/${repo.id}?api-version=2`,
    ACTIONS_ID_TOKEN_REQUEST_TOKEN: 'runner',
  };

  await harnessmith(['upload', '-', '--server', world.server.url], {
    cwd: folderWith(),
    env,
    input: claudeCode([asks('Hello')]),
  });

  expect(await repo.rows('sessions')).toMatchObject([{ uploader: 'run 1' }]);
});
