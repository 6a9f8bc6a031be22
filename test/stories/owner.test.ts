import { expect, test, vi } from 'vitest';
import { issueToken } from '../../src/adapters/store/credentials.ts';
import { routes } from '../../src/app/routes/routes.ts';
import { DAY_MS } from '../../src/core/base/time.ts';
import { folderWith, harnessmith } from '../support/cli.ts';
import { claudeCode, codex, failsThenWorks, sessions } from '../support/transcripts.ts';
import { ADMIN_TOKEN, MAINTAINER, useWorld } from '../support/world.ts';

const world = useWorld({ ALLOWED_OWNERS: '*', PUBLIC_URL: 'https://smith.example' });
const npmTest = failsThenWorks('npm test', 'pnpm test');
const TEAMMATE = { id: 501, login: 'teammate' };

async function tokenOf({ id, login }, canRead) {
  return (await issueToken(world.store, { userId: String(id), name: login, canRead })).token;
}

function installOn(owner, name, files) {
  return Object.assign(world.installOn(files), { owner, name });
}

async function statusOf(owner, token) {
  return (await world.api(`GET /owners/${owner}/status`, token)).json();
}

const undated = (text) => text.replace(/\d{4}-\d\d-\d\d/g, '2000-01-01');

test('the dashboard and status say who is covered, and with no event who has stopped', async () => {
  const repo = world.installOn({ 'AGENTS.md': 'Run `npm test`.\n' });
  repo.permissions.teammate = { id: TEAMMATE.id, permission: 'write' };
  await repo.send(claudeCode(npmTest), await tokenOf(MAINTAINER, false));
  await repo.send(codex(npmTest), await tokenOf(TEAMMATE, false));
  await repo.upload(sessions(1, npmTest));
  const coverageIn = (text) => undated(/### Who is covered\n\n((?:- .*\n?)+)/.exec(text)[1].trim());
  const afterDays = async (days) => {
    const then = new Date(Date.now() - days * DAY_MS);
    const rows = world.store.updateTable('sessions').where('login', '=', 'teammate');
    await rows.set({ uploadedAt: then }).execute();
    await world.store.updateTable('repositories').set({ reconciledAt: then }).execute();
    await world.sweep();
    await world.settled();
  };

  expect(await repo.writesDuring(() => afterDays(13))).toEqual([]);
  expect(coverageIn(repo.dashboard().body)).not.toContain('stopped');

  expect(repo.dashboard().body).toContain('\nharnessmith login https://smith.example\n');

  await afterDays(15);
  expect(coverageIn(repo.dashboard().body)).toMatchInlineSnapshot(`
    "- Sessions of Claude Code and Codex came in the last 60 days, and 2 people have uploaded. The last upload came on 2000-01-01.
    - **1 person has stopped**, with no upload for 14 days: \`teammate\` (last on 2000-01-01). \`harnessmith doctor\` on their machine checks the connection."
  `);
  expect(coverageIn(await repo.ask('/harnessmith status'))).toBe(coverageIn(repo.dashboard().body));

  await repo.edit({ '.github/harnessmith.yml': 'quoting: all' });
  repo.isPrivate = false;
  expect(await repo.ask('/harnessmith status')).not.toContain('`teammate`');
  await repo.reconcile();
  expect(coverageIn(repo.dashboard().body)).toContain('stopped**, with no upload for 14 days.');

  await afterDays(61);
  expect(coverageIn(repo.dashboard().body)).toMatchInlineSnapshot(
    `"- Sessions of Claude Code came in the last 60 days, and 1 person has uploaded. The last upload came on 2000-01-01."`,
  );
});

test('status --owner shows what a person can write to, and shares nothing with the rest', async () => {
  const repos = ['api', 'secret', 'web'].map((name) =>
    installOn('team', name, { 'AGENTS.md': 'Run `npm test`.\n' }),
  );
  for (const repo of repos) await repo.upload(sessions(3, npmTest));
  const [api, secret] = repos;
  await api.close();
  world.github.person = MAINTAINER;
  const env = { HOME: folderWith() };
  await harnessmith(['login', world.server.url, '--read'], { env });
  const reader = await tokenOf(MAINTAINER, true);

  const { stdout } = await harnessmith(['status', '--owner', 'Team'], { env });
  expect(undated(stdout).replace(/`\w{8}`/g, '`ID`')).toMatchInlineSnapshot(`
    "Repository  Sessions  People  Last upload  Pull request  Saved (estimate)  Needs a person
    api         3         0       2000-01-01
    secret      3         0       2000-01-01   #1
    web         3         0       2000-01-01   #1

    Shared weaknesses

    These may belong in a shared setting, or in each person's own instructions.

    - In 3 repositories:
      - \`npm test\` fails, and agents retry it as \`pnpm test\`. \`api\` (\`ID\`, declined), \`secret\`
        (\`ID\`, proposed), \`web\` (\`ID\`, proposed)
    "
  `);
  const single = await world.api('POST /repos/team/api/history/status', reader, {});
  expect((await statusOf('team', reader)).repositories[0].weaknesses).toEqual(
    (await single.json()).data.weaknesses,
  );

  secret.permissions.maintainer.permission = 'read';
  const limited = await statusOf('team', reader);
  expect(limited.repositories.map(({ name }) => name)).toEqual(['team/api', 'team/web']);
  expect(limited.shared).toEqual([]);
  expect(JSON.stringify(limited)).not.toContain('secret');

  const asOperator = ['status', '--owner', 'team', '--server', world.server.url, '--json'];
  const all = JSON.parse((await harnessmith(asOperator, { env: { ADMIN_TOKEN } })).stdout);
  expect(all.shared[0].weaknesses).toHaveLength(3);

  const [{ id }] = await secret.rows('sessions');
  await world.asOneBatch(String(secret.id), async () => {
    await world.api(`DELETE /repos/team/secret/sessions/${id}`, ADMIN_TOKEN);
    expect((await statusOf('team', ADMIN_TOKEN)).repositories[1].weaknesses).toEqual([]);
  });
  await world.settled();
});

test('status --owner goes by ids and not by names, also where GitHub must be asked singly', async () => {
  const [hidden, renamed] = ['hidden', 'renamed'].map((name) => installOn('names', name, {}));
  for (const repo of [hidden, renamed]) await repo.reconcile();
  hidden.hidesCollaborators = true;
  Object.assign(renamed, { name: 'moved', permissions: {} });
  installOn('names', 'renamed', {});
  const namesFor = async (person) =>
    (await statusOf('names', await tokenOf(person, true))).repositories.map(({ name }) => name);

  expect(await namesFor(MAINTAINER)).toEqual(['names/hidden']);
  hidden.hidesCollaborators = false;
  expect(await namesFor({ id: 999, login: MAINTAINER.login })).toEqual([]);
  for (const token of [await tokenOf(MAINTAINER, false), (await hidden.issueToken()).token])
    expect((await statusOf('names', token)).error).toContain('cannot read');
});

test('500 repositories take as many queries as 3, and five requests to GitHub', async () => {
  const first = installOn('first', 'app', { 'AGENTS.md': 'Run `npm test`.\n' });
  await first.upload(sessions(3, npmTest));
  const stored = world.store.selectFrom('repositories').where('owner', '=', 'first');
  const summary = JSON.stringify((await stored.select('summary').executeTakeFirst()).summary);
  const reader = await tokenOf(MAINTAINER, true);
  const { services } = world.server;
  const costOf = async (owner, count) => {
    const rows = Array.from({ length: count }, (_, n) => installOn(owner, `app-${n}`)).map(
      ({ id, installationId, name }) => ({ id, installationId, owner, name, summary }),
    );
    await world.store.insertInto('repositories').values(rows).execute();
    const before = world.github.requests.length;
    const transformQuery = vi.fn(({ node }) => node);
    const store = world.store.withPlugin({
      transformQuery,
      transformResult: ({ result }) => result,
    });
    const response = await routes({ ...services, store }).request(
      `/api/v1/owners/${owner}/status`,
      {
        headers: { authorization: `Bearer ${reader}` },
      },
    );
    const { repositories, shared } = await response.json();
    expect([repositories.length, shared[0].weaknesses.length]).toEqual([count, count]);
    const requests = world.github.requests
      .slice(before)
      .filter((it) => /graphql|collaborators/.test(it));
    return { queries: transformQuery.mock.calls.length, requests: requests.length };
  };

  expect(await costOf('few', 3)).toEqual({ queries: 2, requests: 1 });
  expect(await costOf('many', 500)).toEqual({ queries: 2, requests: 5 });
});
