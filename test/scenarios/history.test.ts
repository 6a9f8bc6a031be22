import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { issueToken } from '../../src/adapters/store/credentials.ts';
import { folderWith, harnessmith } from '../support/cli.ts';
import { asks, claudeCode, failsThenWorks, sessions } from '../support/transcripts.ts';
import { ADMIN_TOKEN, MAINTAINER, useWorld } from '../support/world.ts';

const world = useWorld({ METRICS_TOKEN: 'scraper' });
const npmTest = failsThenWorks('npm test', 'pnpm test');
const tokenOf = async (canRead) =>
  (
    await issueToken(world.store, {
      userId: String(MAINTAINER.id),
      name: MAINTAINER.login,
      canRead,
    })
  ).token;

async function withTeam() {
  const repo = world.installOn({ 'AGENTS.md': 'Run `npm test`.\n' });
  await repo.send(
    claudeCode([asks('My own words.'), ...npmTest], { sessionId: 'mine1' }),
    await tokenOf(false),
  );
  await repo.upload([claudeCode(npmTest, { sessionId: 'theirs1' }), ...sessions(1, npmTest)]);
  return repo;
}

test("a reader sees their own sessions and what has been cited, and the team's once the settings say so", async () => {
  const repo = await withTeam();
  const token = await tokenOf(true);
  const ask = async (name, input) =>
    (await world.api(`POST /repos/acme/${repo.name}/history/${name}`, token, input)).json();

  expect((await ask('sessions', { search: 'CHECKOUT' })).data.sessions).toMatchObject([
    { id: 'mine1', line: 2 },
  ]);
  expect((await ask('show', { session: 'theirs', line: 3 })).text).toMatch(
    /someone else's[^]*npm test → npm: command not found\n`+$/,
  );
  expect((await ask('show', { session: 'theirs', line: 1 })).error).toContain('no session');
  expect((await ask('retro', {})).text).toMatch(/1 session .*other people's sessions/);

  await repo.edit({ '.github/harnessmith.yml': 'history: team' });
  expect((await ask('show', { session: 'theirs', line: 1 })).text).toContain(
    'Fix the checkout bug.',
  );
  expect(await repo.rows('retrospectives')).toEqual([]);
});

test('a token that uploads cannot read, one that reads cannot upload, and neither outlasts write access', async () => {
  const repo = world.installOn({});
  const read = async (token) =>
    (await world.api(`POST /repos/acme/${repo.name}/history/sessions`, token, {})).status;
  const reader = await tokenOf(true);

  expect([
    await read(reader),
    await read(await tokenOf(false)),
    await read((await repo.issueToken()).token),
  ]).toEqual([200, 403, 403]);
  expect((await repo.send(claudeCode(npmTest), reader)).status).toBe(403);
  repo.permissions = {};
  expect(await read(reader)).toBe(403);
});

test('login --read opens the server to the terminal, and not to the hooks', async () => {
  const repo = await withTeam();
  world.github.person = MAINTAINER;
  const env = { HOME: folderWith() };
  const remote = ['--remote', '--to', `acme/${repo.name}`];

  expect((await harnessmith(['login', world.server.url, '--read'], { env })).stdout).toContain(
    'can only read',
  );

  expect((await harnessmith(['status', ...remote], { env })).stdout).toContain('proposed, #1');
  expect((await harnessmith(['upload', '-'], { env })).stderr).toContain('harnessmith login');
  expect((await harnessmith(['logout'], { env })).stdout).toContain('reading token is revoked');
});

test('the metrics need a token, leave out what is not known, and are all that the Grafana dashboard uses', async () => {
  const [repo, idle] = [await withTeam(), world.installOn({})];
  await idle.reconcile();
  const scrape = (token) =>
    fetch(`${world.server.url}/metrics`, { headers: { authorization: `Bearer ${token}` } });

  const text = await (await scrape('scraper')).text();

  const labels = `{repository="acme/${repo.name}",repository_id="${repo.id}"}`;
  expect(text).toContain(`harnessmith_tool_errors_ratio${labels} 0.5\n`);
  expect(text).toContain(`harnessmith_tool_errors_denominator${labels} 6\n`);
  expect(text).toContain(`harnessmith_denials_ratio${labels} 0\n`);
  expect(text).not.toMatch(new RegExp(`${idle.name}|unfinished_subagents_\\w+\\{`));
  expect([(await scrape('wrong')).status, (await scrape(ADMIN_TOKEN)).status]).toEqual([401, 200]);
  for (const name of readFileSync('docs/grafana.json', 'utf8').match(/harnessmith_\w+/g))
    expect(text).toContain(`# TYPE ${name} `);
});
