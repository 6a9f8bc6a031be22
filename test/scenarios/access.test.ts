import { generateKeyPairSync } from 'node:crypto';
import { expect, test } from 'vitest';
import { asks, claudeCode } from '../support/transcripts.ts';
import { ADMIN_TOKEN, useWorld } from '../support/world.ts';

const aud = 'https://smith.example';
const world = useWorld({ PUBLIC_URL: `${aud}/`, UPLOADS_PER_MINUTE: '6' });
const hello = claudeCode([asks('Hello')], { sessionId: 's' });
const longer = hello + claudeCode([asks('More')], { sessionId: 's' });
let people = 0;

async function logIn(repo, permission = 'write') {
  const person = (world.github.person = { id: ++people, login: `dev${people}` });
  repo.permissions[person.login] = { id: person.id, permission };
  const { deviceCode } = await (await world.api('POST /login')).json();
  const poll = async () => (await world.api('POST /login/token', '', { deviceCode })).json();
  expect(await poll()).toEqual({ status: 'pending' });
  return poll();
}

test("a person's token works only where they have write access, and only while they have it", async () => {
  const [repo, other] = [world.installOn({}), world.installOn({})];
  const { token, login } = await logIn(repo);

  expect((await repo.send(hello, token)).status).toBe(202);
  expect((await other.send(hello, token)).status).toBe(403);
  repo.permissions[login].permission = 'read';
  expect((await repo.send(longer, token)).status).toBe(403);
  repo.permissions[login] = { id: 999, permission: 'admin' };
  expect((await repo.send(longer, token)).status).toBe(403);
});

test("neither our token nor GitHub's is stored", async () => {
  const { token } = await logIn(world.installOn({}));

  const stored = JSON.stringify(await world.store.selectFrom('tokens').selectAll().execute());

  expect(stored).toContain(`dev${people}`);
  expect(stored).not.toMatch(new RegExp(`${token}|ghu_`));
});

test("one person cannot overwrite another's session", async () => {
  const repo = world.installOn({});
  const [first, second] = [await logIn(repo), await logIn(repo)];
  await repo.send(hello, first.token);

  expect((await repo.send(longer, second.token)).status).toBe(409);
  expect(await repo.rows('sessions')).toMatchObject([{ size: 1 }]);
  expect((await repo.send(longer, first.token)).status).toBe(202);
  expect(await repo.rows('sessions')).toMatchObject([{ size: 2 }]);
});

test("a repository's new token continues the sessions of a revoked one, and nobody else's", async () => {
  const repo = world.installOn({});
  const [old, fresh, third] = [
    await repo.issueToken(),
    await repo.issueToken(),
    await repo.issueToken(),
  ];
  const person = await logIn(repo);
  const theirs = claudeCode([asks('Mine')], { sessionId: 'theirs' });
  await repo.send(hello, old.token);
  await repo.send(theirs, person.token);
  expect((await repo.send(longer, fresh.token)).status).toBe(409);

  await world.api(`DELETE /repos/${repo.owner}/${repo.name}/tokens/${old.id}`, ADMIN_TOKEN);

  expect((await repo.send(longer, person.token)).status).toBe(409);
  expect(await (await repo.send(longer, fresh.token)).json()).toMatchObject({ status: 'stored' });
  const more = (sessionId) => claudeCode([asks('Again')], { sessionId });
  expect((await repo.send(longer + more('s'), third.token)).status).toBe(409);
  expect((await repo.send(theirs + more('theirs'), fresh.token)).status).toBe(409);
});

test("one repository's token neither reads nor writes another's data, nor learns that it exists", async () => {
  const [mine, theirs] = [world.installOn({}), world.installOn({})];
  const [{ token }, victim] = [await mine.issueToken(), await theirs.issueToken()];
  await theirs.send(longer, victim.token);
  const answerFor = async (name) =>
    (await (await world.api(`GET /repos/acme/${name}/access`, token)).text()).replace(name, '');

  expect((await theirs.send(hello, token)).status).toBe(403);
  expect(await (await mine.send(hello, token)).json()).toMatchObject({ status: 'stored' });
  expect(await answerFor(theirs.name)).toBe(await answerFor('nothing'));
  for (const route of ['GET …', 'POST …', `DELETE …/${victim.id}`]) {
    expect(
      (await world.api(route.replace('…', `/repos/acme/${theirs.name}/tokens`), token)).status,
    ).toBe(403);
  }
  expect(
    (await world.api(`DELETE /repos/acme/${mine.name}/tokens/${victim.id}`, ADMIN_TOKEN)).status,
  ).toBe(404);
  expect(await theirs.rows('sessions')).toMatchObject([{ size: 2 }]);
});

test("an Actions job's token works for its own repository", async () => {
  const [repo, other] = [world.installOn({}), world.installOn({})];
  const token = await world.github.jobToken({ aud, repository_id: String(repo.id) });

  expect((await repo.send(hello, token)).status).toBe(202);
  expect((await other.send(hello, token)).status).toBe(403);
});

test.each([
  ['for another server', { aud: 'https://other.example' }, undefined, '"aud"'],
  ['from another issuer', { iss: 'https://other.example' }, undefined, '"iss"'],
  ['expired', { exp: 1 }, undefined, '"exp"'],
  ['forged', {}, generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey, 'signature'],
])("a job's token that is %s is refused", async (_what, claims, key, cause) => {
  const repo = world.installOn({});

  const response = await repo.send(
    hello,
    await world.github.jobToken({ aud, repository_id: String(repo.id), ...claims }, key),
  );

  expect([response.status, (await response.json()).error]).toEqual([
    401,
    expect.stringContaining(cause),
  ]);
});

test('beyond the rate, one uploader is told when to come back, and others go on', async () => {
  const repo = world.installOn({});
  const [eager, calm] = [await repo.issueToken(), await repo.issueToken()];
  for (let n = 0; n < 6; n++) await repo.send(hello, eager.token);

  const response = await repo.send(hello, eager.token);

  expect(response.status).toBe(429);
  expect(Number(response.headers.get('retry-after'))).toBeGreaterThan(0);
  expect((await repo.send(hello, calm.token)).status).toBe(202);
});
