import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { asks, claudeCode, fails, read, says } from '../support/transcripts.ts';
import { ADMIN_TOKEN, useWorld } from '../support/world.ts';

const world = useWorld();
const hello = claudeCode([asks('Hello'), says('Hi')], { sessionId: 'hello' });
const KEY = `ghp_${'a1B2'.repeat(9)}`;

test.each([
  ['plain', async () => hello],
  ['gzipped', async () => gzipSync(hello)],
  ['already read into a session', async () => JSON.stringify(await read(hello))],
])('a transcript is accepted %s', async (_form, body) => {
  const repo = world.installOn({});

  const response = await repo.send(await body());

  expect(response.status).toBe(202);
  expect(await response.json()).toMatchObject({
    id: 'hello',
    format: 'claude-code',
    status: 'stored',
  });
  expect(await repo.rows('sessions')).toMatchObject([
    { session: { events: [{ text: 'Hello' }, { text: 'Hi' }] } },
  ]);
});

test('a broken line is skipped and counted', async () => {
  const response = await world.installOn({}).send(hello.replace('\n', '\n{"type": "us\n'));

  expect(await response.json()).toMatchObject({ status: 'stored', skippedLines: [2] });
});

test('secrets, and characters that Postgres refuses, never reach the store', async () => {
  const repo = world.installOn({});
  const unscrubbed = {
    ...(await read(hello)),
    events: [{ type: 'reply', line: 1, text: `${KEY} \0 \ud800` }],
  };

  await repo.upload([
    claudeCode([asks(`Use ${KEY} \0 \ud800`), fails(`login ${KEY}`, `error: ${KEY} is wrong`)]),
    JSON.stringify(unscrubbed),
  ]);

  const stored = JSON.stringify(await repo.rows('sessions'));
  expect(stored).toContain('login [redacted]');
  expect(stored).not.toContain(KEY);
});

test("a newer client's session is stored, and what the server does not know is left out", async () => {
  const repo = world.installOn({});
  const known = await read(claudeCode([asks('Hello'), fails('make', 'error: no rule')]));
  const [prompt, call] = known.events;
  const events = [
    { ...prompt, mood: 'calm' },
    { ...call, kind: 'browse', outcome: 'timed out' },
    { type: 'compaction', line: 9 },
  ];

  await repo.upload([JSON.stringify({ ...known, events, effort: 'high' })]);

  expect((await repo.rows('sessions'))[0].session).toEqual({
    ...known,
    events: [prompt, { ...call, kind: 'other', outcome: 'unknown' }],
    skippedLines: [9],
    skippedCount: 1,
  });
});

test("an earlier release's session is stored whole", async () => {
  const repo = world.installOn({});
  const store = readFileSync('test/fixtures/format-2/store.sql', 'utf8');
  const [, document] = /'(\{"id": "npm-24".*?\})', /.exec(store);

  await repo.upload([document]);

  expect((await repo.rows('sessions'))[0].session).toEqual(JSON.parse(document));
});

test('a longer copy of a session replaces a shorter one, never the reverse', async () => {
  const repo = world.installOn({});
  const longer = hello + claudeCode([asks('More')], { sessionId: 'hello' });

  await repo.upload([hello, longer, hello]);

  expect((await repo.rows('sessions')).map(({ session }) => session.events.length)).toEqual([3]);
});

test.each([
  ['empty', '', 400, 'is empty'],
  ['not a transcript', '{"name": "shop"}', 400, 'not a transcript'],
  ['cut gzip', gzipSync(hello).subarray(0, 40), 400, 'gzip'],
  ['a malformed session', '{"harnessmithSession": 1, "format": "codex"}', 400, 'not valid at id'],
  ['of a newer shape', '{"harnessmithSession": 2}', 400, 'Upgrade the server'],
  ['of a newer agent', '{"harnessmithSession": 1, "format": "new"}', 400, 'Upgrade the server'],
  [
    'one endless line',
    Buffer.concat(Array(129).fill(gzipSync(Buffer.alloc(1024 * 1024, 'x')))),
    413,
    'Line 1 is larger than the limit of 128 MB',
  ],
])('a body that is %s is refused with the cause', async (_what, body, status, cause) => {
  const repo = world.installOn({});

  const response = await repo.send(body);

  expect(response.status).toBe(status);
  expect((await response.json()).error).toContain(cause);
  expect(await repo.rows('sessions')).toEqual([]);
});

test('a transcript that announces itself as too large is refused before it is sent', async () => {
  const headers = { authorization: `Bearer ${ADMIN_TOKEN}`, 'content-length': 2 ** 31 };
  const upload = request(`${world.server.url}/api/v1/repos/acme/any/sessions`, {
    method: 'POST',
    headers,
  });
  upload.on('error', () => {}).write('{');

  const [response] = await once(upload, 'response');
  upload.destroy();

  expect(response.statusCode).toBe(413);
});

test('a wrong token is refused', async () => {
  const response = await world.installOn({}).send(hello, 'guess');

  expect([response.status, await response.json()]).toEqual([
    401,
    { error: 'The token is wrong, or has been revoked.' },
  ]);
});

test('a repository without the App is refused', async () => {
  const repo = world.installOn({});
  world.github.repositories.pop();

  const response = await repo.send(hello);

  expect(response.status).toBe(404);
  expect((await response.json()).error).toContain(`not installed on acme/${repo.name}`);
});

test('a webhook with a bad signature is refused', async () => {
  const response = await world.deliver('pull_request', { action: 'closed' }, 'guess');

  expect(response.status).toBe(400);
  expect(await response.text()).toContain('signature');
});

test.each([
  ['redact: [zebra]', 202, 0],
  ['redact: [zebra]', 202, 100_000],
  ['redact: [zebra]\ntreshold: 4', 202, 0],
  ['redcat: [zebra]', 403, 0],
  ['ci:\n  redact: [zebra]', 403, 0],
  ['redact: zebra', 403, 0],
])('with the settings %j, a posted word is not stored', async (settings, status, length) => {
  const repo = world.installOn({ '.github/harnessmith.yml': settings });

  const response = await repo.send(claudeCode([asks('A zebra'), says('Done. '.repeat(length))]));

  expect(response.status).toBe(status);
  expect(JSON.stringify(await repo.rows('sessions'))).not.toContain('zebra');
});
