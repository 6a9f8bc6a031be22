import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { checkpoint, commitCheckpoints } from '../support/checkpoints.ts';
import { addRun, unformatted } from '../support/ci.ts';
import { checkoutOf, folderWith, git, harnessmith, hasGit } from '../support/cli.ts';
import { servedAnthropic } from '../support/fake-anthropic.ts';
import { useGitHub } from '../support/serverless.ts';
import { asks, claudeCode, failsThenWorks, sessions } from '../support/transcripts.ts';
import { MAINTAINER, useWorld } from '../support/world.ts';

const world = useWorld();
const repositoryWith = useGitHub();
const FILES = { 'AGENTS.md': '# Shop\n\nRun `npm test`.\n' };
const STEPS = [asks('Feed the giraffe'), ...failsThenWorks('npm test', 'pnpm test')];
const addressOf = ({ name }, host = 'github.example') => `https://${host}/acme/${name}.git`;

/** A clone of a repository, on a machine that has three of its sessions and is logged in. */
function machine(repo, files = {}) {
  const cwd = checkoutOf(repo, files);
  const HOME = folderWith({
    '.config/harnessmith/login.json': JSON.stringify({ server: world.server.url, token: 'none' }),
    ...Object.fromEntries(
      ['a', 'b', 'c'].map((sessionId) => [
        `.claude/projects/p/${sessionId}.jsonl`,
        claudeCode(STEPS, { sessionId, cwd }),
      ]),
    ),
  });
  world.github.users.set('maintainer-token', MAINTAINER);
  const env = { HOME, GITHUB_API_URL: world.github.url, GH_TOKEN: 'maintainer-token' };
  const run = (args, input = '') => harnessmith(args, { cwd, env, input });
  const logIn = async (to) => {
    const login = { server: world.server.url, token: (await to.issueToken()).token };
    writeFileSync(join(HOME, '.config/harnessmith/login.json'), JSON.stringify(login));
  };
  return { cwd, HOME, env, run, logIn };
}

describe.runIf(hasGit)("a clone's sessions", { timeout: 120_000 }, () => {
  test.each([
    ['a private repository', () => addressOf(world.installOn(FILES)), true],
    ['a subgroup on GitLab', () => 'https://gitlab.example/acme/web/shop.git', true],
    ['a namesake on GitLab', (repo) => addressOf(repo, 'gitlab.example'), false],
  ])('do not reach a public repository from %s', async (_, originOf, hasUpstream) => {
    const repo = Object.assign(world.installOn(FILES), { isPrivate: false });
    const { cwd, run, logIn } = machine(repo);
    git(cwd, 'remote', 'set-url', 'origin', originOf(repo));
    if (hasUpstream) git(cwd, 'remote', 'add', 'upstream', addressOf(repo));
    await logIn(repo);

    for (const { status, stderr } of await Promise.all([run(['run']), run(['upload'])]))
      expect([status, stderr]).toEqual([1, expect.stringContaining('--to OWNER/NAME')]);
    expect([await repo.rows('sessions'), repo.pulls, repo.issues]).toEqual([[], [], []]);
  });

  test('go from a fork to its upstream, also in a codespace of another repository', async () => {
    const [repo, fork] = [world.installOn({}), world.installOn({})];
    const details = { ...fork.toJSON(), source: { id: repo.id } };
    fork.toJSON = () => details;
    const { cwd, env, run, logIn } = machine(fork);
    env.GITHUB_REPOSITORY = 'acme/other';
    git(cwd, 'remote', 'add', 'upstream', addressOf(repo));
    git(cwd, 'remote', 'set-url', '--push', 'upstream', 'no_push');
    await logIn(repo);

    expect((await run(['upload'])).stdout).toContain(`3 sessions to acme/${repo.name}.`);
  });

  test("do not reach a codespace's repository from a checkout with no remote", async () => {
    const repo = world.installOn(FILES);
    const { cwd, env, run, logIn } = machine(repo);
    Object.assign(env, { CODESPACES: 'true', GITHUB_REPOSITORY: `acme/${repo.name}` });
    git(cwd, 'remote', 'remove', 'origin');
    await logIn(repo);

    for (const { status, stderr } of await Promise.all([run(['run']), run(['upload'])]))
      expect([status, stderr]).toEqual([1, expect.stringContaining('--to OWNER/NAME')]);
    expect([await repo.rows('sessions'), repo.pulls, repo.issues]).toEqual([[], [], []]);
  });

  test('wait in the outbox until the repository is named', async () => {
    const [repo, other] = [world.installOn({}), world.installOn({})];
    const { cwd, HOME, run, logIn } = machine(other);
    git(cwd, 'remote', 'add', 'upstream', addressOf(repo));
    await logIn(repo);
    const state = join(HOME, '.local/state/harnessmith');

    await run(['hook', 'end'], JSON.stringify({ session_id: 'a', cwd }));
    const last = () => readFileSync(join(state, 'last-upload.json'), 'utf8');
    await vi.waitFor(() => expect(last()).toContain('git config'), 30_000);
    expect(await repo.rows('sessions')).toEqual([]);

    git(cwd, 'config', 'harnessmith.repository', `acme/${repo.name}`);
    await run(['hook', 'flush']);
    expect(await repo.rows('sessions')).toHaveLength(1);
    expect(readdirSync(join(state, 'outbox'))).toEqual([]);
  });

  test("stay here while the checkout's settings have a mistyped key", async () => {
    const repo = world.installOn(FILES);
    const { run } = machine(repo, { '.github/harnessmith.yml': 'redcat: [giraffe]' });

    expect((await run(['run'])).stderr).toContain('Did you mean `redact`?');
    expect([repo.pulls, repo.issues]).toEqual([[], []]);
  });

  test('reach `run` without withheld prompts, and without checkpoints that GitHub lacks', async () => {
    const repo = world.installOn(FILES);
    const { cwd, env, run } = machine(repo);
    const model = await servedAnthropic({});
    Object.assign(env, model.env);
    const teammates = sessions(4, STEPS).map((it, n) =>
      checkpoint([it], { layout: n % 2 ? 'refs' : 'branch' }),
    );
    commitCheckpoints(cwd, teammates);

    await run(['privacy', '--no-text']);
    await run(['run', '--model']);

    expect(repo.openPullRequest().body).toContain('3 of 3 sessions');
    expect(JSON.stringify(model.requests)).toContain('pnpm test');
    expect(JSON.stringify([model.requests, world.github.writes])).not.toContain('giraffe');
  });
});

test.each([
  ['redact: [zebra]', 0, true],
  ['redcat: [zebra]', 1, false],
])("a checkout's `%s` holds for CI logs in a run with no sessions", async (text, exit, asks) => {
  const repo = repositoryWith(FILES);
  const recent = { updated_at: new Date().toISOString() };
  for (const n of [1, 2, 3]) addRun(repo, `claude/c${n}`, [unformatted(`zebra${n}.ts`)], recent);
  const { env, requests } = await servedAnthropic({});
  const checkout = folderWith({ '.github/harnessmith.yml': text });

  const { status } = await repo.run([], { flags: ['--model', '--repo', checkout], env });

  expect([status, requests.length > 0]).toEqual([exit, asks]);
  expect(JSON.stringify([requests, repo.github.writes])).not.toContain('zebra');
});
