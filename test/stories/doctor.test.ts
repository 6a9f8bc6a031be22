import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { folderWith, harnessmith } from '../support/cli.ts';
import { fakeAnthropic, servedAnthropic } from '../support/fake-anthropic.ts';
import { ANSWERS, fakeProgram } from '../support/fake-program.ts';
import { APP } from '../support/github/fake-github.ts';
import { loopback } from '../support/loopback.ts';
import { MAINTAINER, useWorld, WITH_MODEL } from '../support/world.ts';

const world = useWorld(WITH_MODEL);
const AS_APP = { APP_ID: String(APP.id), PRIVATE_KEY: APP.pem };
const AS_PERSON = { GH_TOKEN: 'maintainer-token' };
// Without a PATH, no agent's program or `gh` is found.
const BARE = { PATH: '' };
// Making an installation's token and asking GraphQL a question change nothing.
const READS = /^GET |^POST \/(?:graphql|app\/installations\/\d+\/access_tokens)$/;

beforeEach(() => {
  const { github } = world;
  const { events, permissions } = github;
  github.users.set('maintainer-token', MAINTAINER);
  github.scopes.set('maintainer-token', 'gist, repo');
  return () => Object.assign(github, { events, permissions, deliveries: [] });
});

function repository(fields = {}) {
  return Object.assign(world.installOn({ 'AGENTS.md': '# Shop\n' }), { rules: [], ...fields });
}

function smallPackage() {
  const folder = folderWith();
  execFileSync('tar', ['-xzf', 'dist/client.tgz', '-C', folder]);
  return join(folder, 'package/dist/cli/main.js');
}

/** The lines that `--live` adds. It fails if anything is written, on GitHub or on the machine. */
async function live(repo, variables, { files, main } = {}) {
  const [cwd, HOME] = [folderWith(files), variables.HOME ?? folderWith()];
  const env = { ...BARE, GITHUB_API_URL: world.github.url, ...variables, HOME };
  const onDisk = () => [cwd, HOME].map((it) => readdirSync(it, { recursive: true }));
  const [before, start] = [onDisk(), world.github.requests.length];
  const args = ['doctor', '--live', '--json', '--to', `${repo.owner}/${repo.name}`];
  const { checks } = (await harnessmith(args, { cwd, env, main })).json();

  expect(world.github.requests.slice(start).filter((it) => !READS.test(it))).toEqual([]);
  expect(onDisk()).toEqual(before);
  return checks
    .slice(checks.findIndex(({ message }) => /^No (?:agent|server)/.test(message)) + 1)
    .map(({ status, message }) => `${status}: ${message}`)
    .join('\n')
    .replaceAll(repo.name, 'shop')
    .replace(/\d{4}-[\d-]+T[\d:.]+Z/g, 'TIME');
}

async function loggedIn(id, login) {
  world.github.person = { id, login };
  const env = { HOME: folderWith() };
  await harnessmith(['login', world.server.url], { env });
  return env;
}

test('all is well with the model, the App and a token', async () => {
  const repo = repository();
  repo.permissions.maintainer.isAdmin = true;
  const { requests, env } = await servedAnthropic({});
  await world.deliver('ping', {});

  const lines = await live(repo, { ...env, ...AS_APP, ...AS_PERSON }, { main: smallPackage() });

  expect(lines).toMatchInlineSnapshot(`
    "ok: claude-sonnet-5-6 answered a request with a schema.
    ok: The App asks for the permissions that it needs.
    ok: The App is subscribed to the events that it needs.
    ok: GitHub's recent webhooks arrived (1 checked).
    ok: acme has granted the App's permissions.
    ok: No ruleset of acme/shop refuses harnessmith/*.
    ok: The token may write to acme/shop.
    ok: Actions may open pull requests."
  `);
  expect(requests).toMatchObject([
    { input: 'ready', body: { output_config: { format: { type: 'json_schema' } } } },
  ]);
});

test('each fault of the App is named with its remedy', async () => {
  const { github } = world;
  const { checks: _checks, ...fewer } = github.permissions;
  const repo = repository({ granted: { ...fewer, contents: 'read' } });
  Object.assign(github, { permissions: fewer, events: github.events.slice(1) });
  await world.deliver('ping', {}, 'another secret');
  const { env } = await servedAnthropic({ ping: () => ({ status: 401, message: 'Bad key' }) });

  expect(await live(repo, { ...env, ...AS_APP })).toMatchInlineSnapshot(`
    "problem: claude-sonnet-5-6 failed. The Anthropic API rejected the key or model id: Bad key. Check the key or login, and that its account may use the model's id.
    problem: The App lacks permissions. In the App's settings on GitHub, under "Permissions & events", grant "Checks" (write).
    problem: The App misses events. In the App's settings on GitHub, under "Permissions & events", tick "Push".
    problem: GitHub's recent webhooks failed (1 of 1), most recently at TIME (Invalid HTTP Response: 400). Check that the App's webhook secret is WEBHOOK_SECRET, and its content type is JSON.
    problem: acme has not granted "Contents" (write) and "Checks" (write). An owner accepts that at https://github.example/settings/installations/77
    ok: No ruleset of acme/shop refuses harnessmith/*."
  `);
  repo.isSuspended = true;
  expect(await live(repo, AS_APP)).toContain('problem: acme has suspended the App');
  repo.installationId = undefined;
  expect(await live(repo, AS_APP)).toContain('problem: The App is not installed on acme/shop');
});

test('rules count unless they are harmless or bypassed, and what depends on the commit is unknown', async () => {
  const rule = (type, parameters, ruleset_id = 1) => ({ type, parameters, ruleset_id });
  const repo = repository({
    rulesets: { 1: { name: 'All' }, 2: { current_user_can_bypass: 'always' } },
    rules: [
      rule('required_linear_history'),
      rule('required_signatures'),
      rule('non_fast_forward'),
      rule('branch_name_pattern', { operator: 'starts_with', pattern: 'wip/', negate: true }),
      rule('branch_name_pattern', { operator: 'regex', pattern: '^(feat|fix)/' }),
      rule('branch_name_pattern', { operator: 'regex', pattern: '(?i)^[a-z]' }),
      rule('commit_message_pattern', { operator: 'contains', pattern: 'SHOP-' }),
      rule('creation', undefined, 2),
    ],
  });
  repo.push({}, { branch: 'harnessmith' });

  const lines = (await live(repo, AS_APP)).split('\n').filter((it) => it.includes('acme/shop'));

  expect(lines.join('\n')).toMatchInlineSnapshot(`
    "problem: acme/shop has a branch harnessmith, which blocks harnessmith/*. Rename it.
    problem: In acme/shop, the ruleset "All" would refuse a push, by its rule non_fast_forward. Under Settings, Rules, exclude harnessmith/* from it, or add a bypass.
    problem: In acme/shop, the ruleset "All" would refuse a push, by its rule branch_name_pattern {"operator":"regex","pattern":"^(feat|fix)/"}. Under Settings, Rules, exclude harnessmith/* from it, or add a bypass.
    unknown: In acme/shop, the ruleset "All" may refuse a commit, by its rule branch_name_pattern {"operator":"regex","pattern":"(?i)^[a-z]"}. Under Settings, Rules, exclude harnessmith/* from it, or add a bypass.
    unknown: In acme/shop, the ruleset "All" may refuse a commit, by its rule commit_message_pattern {"operator":"contains","pattern":"SHOP-"}. Under Settings, Rules, exclude harnessmith/* from it, or add a bypass."
  `);
  expect(world.github.requests.join()).toMatch(/rules\/branches\/harnessmith%2F/);

  repo.rules = [rule('creation', undefined, 2)];
  expect(await live(repo, AS_PERSON)).toMatch(/unknown: .*"2" lets you bypass it, but may refuse/);
});

test('webhooks that a proxy has taken are not known to have arrived', async () => {
  world.github.manifest = { hook_attributes: { url: 'https://proxy.example/channel' } };
  onTestFinished(() => void (world.github.manifest = undefined));
  await world.deliver('ping', {});

  const lines = await live(repository(), AS_APP);

  expect(lines).toContain("unknown: GitHub's webhooks reach a proxy");
  expect(lines).not.toMatch(/arrived|channel/);
});

test("what a job's token may not read is unknown, and never ok", async () => {
  const repo = repository();
  world.github.failOnce(/rules\/branches/, 'before', 403);
  world.github.failOnce(/actions\/runs/, 'before', 403);

  expect(await live(repo, { GITHUB_TOKEN: 'job-token' })).toMatchInlineSnapshot(`
    "note: This machine has no model. Set ANTHROPIC_API_KEY, or log in to claude or codex.
    unknown: The App was not checked. That takes a login, or APP_ID and PRIVATE_KEY.
    problem: The token may not read the actions of acme/shop. It needs to write contents, issues and pull requests, and to read actions.
    unknown: GitHub does not tell what this token may write. It needs to write contents, issues and pull requests, and to read actions.
    unknown: Could not read whether Actions may open pull requests, which takes an admin (Resource not accessible). Under Settings, Actions, General, "Allow GitHub Actions to create and approve pull requests" must be ticked.
    unknown: Could not read the rulesets of acme/shop (A fault). Look under Settings, Rules."
  `);
});

test("a person's token is told what it lacks, and Actions' setting is a problem where the Action is used", async () => {
  const repo = repository({ refusesActions: true });
  repo.permissions.maintainer.isAdmin = true;
  world.github.scopes.set('maintainer-token', 'public_repo');
  const workflow = { '.github/workflows/a.yml': '- uses: acme/harnessmith@0a1b\n' };

  expect(await live(repo, AS_PERSON)).toMatch(/problem: .*scope `repo`.*\nnote: Actions may not/);
  repo.permissions.maintainer.permission = 'read';
  expect(await live(repo, AS_PERSON, { files: workflow })).toMatch(
    /no write.*\nproblem: Actions may not/,
  );
  expect(await live(repo, { GH_TOKEN: 'revoked' })).toMatch(/problem: .*Bad credentials.*Check/);
});

test.each([
  ['claude', 'Claude Code'],
  ['codex', 'Codex'],
])('with no key, a `%s` that is logged in is asked once', async (command, name) => {
  const { folder, runs } = fakeProgram(command, { output: ANSWERS[command]({ word: 'ready' }) });

  expect(await live(repository(), { PATH: folder })).toContain(`ok: ${name} answered`);
  expect(runs()).toMatchObject([{ input: 'ready' }]);
});

test('a GitHub or a model that does not answer is a problem', async () => {
  const { url } = await loopback((_request, response) => response.destroy());
  const env = { ANTHROPIC_API_KEY: 'dummy-key', ANTHROPIC_BASE_URL: url, GITHUB_API_URL: url };

  const lines = (await live(repository(), { ...env, ...AS_APP, ...AS_PERSON })).split('\n');

  expect(lines.length).toBeGreaterThan(2);
  for (const line of lines) expect(line).toMatch(/^problem: .*Check the network/);
});

test("a teammate gets the server's checks of their repository, without the API's own words", async () => {
  const [repo, other] = [repository(), repository()];
  const asked = fakeAnthropic({ ping: () => ({ status: 400, message: 'Account 42 is empty' }) });
  const env = await loggedIn(MAINTAINER.id, MAINTAINER.login);

  const lines = await live(repo, env, { main: smallPackage() });
  await live(repo, env);

  expect(lines).toMatch(/problem: The server's .* Check the account's balance[^]*No ruleset/);
  expect(lines).not.toMatch(new RegExp(`Account 42|${other.name}`));
  expect(asked).toHaveLength(1);
});

test('only someone with access learns that ALLOWED_OWNERS is the reason', async () => {
  const repo = repository({ owner: 'partner', installationId: 5 });
  const doctor = async (env) =>
    (
      await harnessmith(['doctor', '--json', '--to', `partner/${repo.name}`], {
        env,
        cwd: folderWith(),
      })
    ).stdout;

  expect(await doctor(await loggedIn(MAINTAINER.id, MAINTAINER.login))).toContain(
    'does not serve partner, which is not in ALLOWED_OWNERS',
  );
  expect(await doctor(await loggedIn(9, 'stranger'))).toContain('stranger has no write access');
});

test('an installation runs the checks and logs their problems, and a stranger can start none', async () => {
  const asked = fakeAnthropic({});
  await world.restart();
  const warn = vi.spyOn(world.server.services.log, 'warn');
  onTestFinished(() => warn.mockRestore());
  const repo = repository({ rules: [{ type: 'creation', ruleset_id: 1 }] });
  for (const path of ['/', '/setup', '/setup?key=guess', `/api/v1/repos/acme/${repo.name}/checks`])
    expect(await (await fetch(world.server.url + path)).text()).not.toContain(repo.name);
  expect(asked).toEqual([]);

  await repo.announce('installation', { action: 'created', repositories: [repo] });

  await expect
    .poll(() => warn.mock.calls.join(), { timeout: 20_000 })
    .toContain(`In acme/${repo.name}, the ruleset "1" would refuse`);
  expect(await (await fetch(world.server.checksUrl)).text()).toMatch(/ALLOWED_OWNERS[^]*answered/);
  expect(asked).toHaveLength(1);
});
