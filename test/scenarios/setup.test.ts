import { expect, test } from 'vitest';
import { failsThenWorks, sessions } from '../support/transcripts.ts';
import { UNREGISTERED, useWorld } from '../support/world.ts';

const world = useWorld(UNREGISTERED);
const get = (path) => fetch(world.server.url + path);
const aboutModel = (text) => text.split('\n').filter((line) => /\bmodel\b/.test(line));
const manifestIn = (page) => JSON.parse(/value="([^"]*)"/.exec(page)[1].replaceAll('&quot;', '"'));

test('before set-up the server is healthy, and an upload is told what is missing', async () => {
  const response = await world.installOn({}).send('{}');

  expect((await get('/healthz')).status).toBe(200);
  expect(response.status).toBe(503);
  expect((await response.json()).error).toContain('not registered');
});

test.each([
  '/setup',
  '/setup?key=guess',
  '/setup/done?code=good',
  '/setup/done?code=good&state=guess',
])('a stranger cannot use %s', async (path) => expect((await get(path)).status).toBe(403));

test('before set-up the front page says what to do, and keeps the key to itself', async () => {
  const page = await (await get('/')).text();

  expect(page).toContain('not registered yet');
  expect(page).not.toContain(new URL(world.server.setupUrl).searchParams.get('key'));
});

test("the proxy's command names the port that the server listens on", async () => {
  const { setupUrl, url } = world.server;

  expect(await (await fetch(setupUrl)).text()).toContain(`--target ${url}/api/github/webhooks`);
});

test.each([
  ['', '', true],
  ['', 'team', true],
  ['', 'me', false],
  ['acme', 'team', false],
  ['acme', 'outsiders', true],
])(
  'with the organisation %j and the audience %j, public is %s',
  async (organisation, audience, isPublic) => {
    const body = new URLSearchParams({
      publicUrl: 'https://smith.example',
      organisation,
      audience,
    });

    const page = await (await fetch(world.server.setupUrl, { method: 'POST', body })).text();

    expect(manifestIn(page).public).toBe(isPublic);
    expect(page.includes('ALLOWED_OWNERS')).toBe(isPublic);
  },
);

test('the operator registers the App once, hears what a model would add, and it works after a restart too', async () => {
  const { setupUrl, url } = world.server;
  const key = new URL(setupUrl).searchParams.get('key');
  expect(await (await fetch(setupUrl)).text()).toContain('name="publicUrl"');

  const body = new URLSearchParams({ publicUrl: 'https://smith.example/', organisation: 'acme' });
  const page = await (await fetch(setupUrl, { method: 'POST', body })).text();
  expect(page).toContain(
    `action="${world.github.url}/organizations/acme/settings/apps/new?state=${key}"`,
  );
  expect(manifestIn(page)).toMatchObject({
    hook_attributes: { url: 'https://smith.example/api/github/webhooks' },
    redirect_url: `${url}/setup/done`,
    default_permissions: { contents: 'write', pull_requests: 'write', members: 'read' },
  });

  expect((await get(`/setup/done?code=expired&state=${key}`)).status).toBe(400);
  const lastPage = await (await get(`/setup/done?code=good&state=${key}`)).text();
  expect(lastPage).toContain('/installations/new');
  expect(aboutModel(lastPage)).toEqual([expect.stringMatching(/goes unread.*ANTHROPIC_API_KEY/)]);
  expect((await get(`/setup/done?code=good&state=${key}`)).status).toBe(410);

  const repo = world.installOn({ 'AGENTS.md': 'Run `npm test`.\n' });
  await repo.upload(sessions(3, failsThenWorks('npm test', 'pnpm test')));
  await world.restart();
  await repo.close();
  expect(aboutModel(repo.dashboard().body)).toEqual([expect.stringContaining('goes unread')]);
  expect(world.server.setupUrl).toBeUndefined();
  expect(await (await get('/')).text()).toContain('harnessmith login https://smith.example');
  expect(await repo.rows('proposals')).toMatchObject([{ state: 'closed' }]);
});
