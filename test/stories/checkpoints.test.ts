import { randomUUID } from 'node:crypto';
import { expect, test, vi } from 'vitest';
import { expire } from '../../src/adapters/store/retention.ts';
import { compareText } from '../../src/core/base/lists.ts';
import { DAY_MS, HOUR_MS } from '../../src/core/base/time.ts';
import { countedRuns } from '../../src/core/ci/run.ts';
import { DEFAULT_SETTINGS } from '../../src/core/harness/settings.ts';
import { noticing } from '../support/answers.ts';
import { BRANCH, checkpoint, commitCheckpoints, pushCheckpoints } from '../support/checkpoints.ts';
import { addRun, unformatted } from '../support/ci.ts';
import { checkoutOf, git, harnessmith, hasGit } from '../support/cli.ts';
import { fakeAnthropic } from '../support/fake-anthropic.ts';
import { CENTS, REQUESTS } from '../support/reviews.ts';
import {
  asks,
  claudeCode,
  failsThenWorks,
  says,
  sessions,
  writes,
} from '../support/transcripts.ts';
import { ADMIN_TOKEN, MAINTAINER, useWorld, WITH_MODEL } from '../support/world.ts';

const PAIRS = 'acme/shop=acme/shop-log,acme/till=acme/till-log';
const world = useWorld({ ...WITH_MODEL, CHECKPOINT_REPOSITORIES: PAIRS });
const FILES = { 'AGENTS.md': '# Shop\n\nRun `npm test`.\n' };
const SETTINGS = '.github/harnessmith.yml';
const RULE = 'Keep every amount of money as an integer.';
const ANSWERS = noticing(CENTS, 'Agents compute money with fractions', RULE);
const LAYOUTS = ['refs', 'branch'];

const aboutCents = () =>
  REQUESTS.map((request, n) => {
    const steps = [asks(`Do task ${n}`), writes('cart.js'), says('Done.'), asks(request)];
    return checkpoint([claudeCode(steps)], { layout: LAYOUTS[n % 2] });
  });

let hours = 0;

/** One session, as it stands after some turns. */
function growing() {
  const details = { sessionId: randomUUID(), start: new Date(Date.now() - ++hours * HOUR_MS) };
  const turns = (count) => Array.from({ length: count }, (_, n) => asks(`Do step ${n}`));
  return { id: details.sessionId, after: (count) => claudeCode(turns(count), details) };
}

async function install(...repos) {
  const repositories = repos.map((it) => it.toJSON());
  await world.deliver('installation', { action: 'created', repositories });
  await world.settled();
}

function push(repo, ...checkpoints) {
  pushCheckpoints(repo, checkpoints);
  return repo.announce('push', { ref: `refs/heads/${BRANCH}` });
}

async function requestsDuring(repo, action) {
  const routes = [];
  world.github.flakiness = (route) => void routes.push(route);
  await action();
  world.github.flakiness = () => undefined;
  return routes.filter((it) => it.includes(`/${repo.name}/`));
}

const sizes = async (repo) => (await repo.rows('sessions')).map(({ size }) => size);
const route = (repo, id) => `DELETE /repos/acme/${repo.name}/sessions/${id}`;

test('checkpoints alone end in one pull request', async () => {
  const requests = fakeAnthropic(ANSWERS);
  const repo = world.installOn({ ...FILES, [SETTINGS]: 'redact: [zebra]' });
  const secret = `ghp_${'a1B2'.repeat(9)}`;
  const damaged = checkpoint(['{"nothing": 1}\n']);
  const lost = checkpoint([claudeCode([asks('Lost')])]);
  const wordy = checkpoint([claudeCode([asks(`Ask Zebra, with ${secret}`)])]);
  const old = checkpoint([claudeCode([asks('Old')])], { at: new Date(Date.now() - 99 * DAY_MS) });
  pushCheckpoints(repo, [old, damaged, lost, wordy, ...aboutCents()]);
  repo.objects.delete(repo.refs.get(lost.ref));
  // A fork's commits are in the same repository, under the refs of its pull request.
  pushCheckpoints(repo, [{ ...checkpoint([claudeCode([asks('Fork')])]), ref: 'refs/pull/1/head' }]);

  await install(repo);

  expect(repo.pulls).toHaveLength(1);
  expect(repo.proposedFiles()['AGENTS.md']).toContain(RULE);
  expect(repo.openPullRequest().body).toContain('4 of 5 sessions');
  expect(JSON.stringify([requests, await repo.rows('sessions')])).not.toMatch(/zebra|a1B2/i);
});

test('only what is new is fetched, and only the longest copy', async () => {
  const [repo, session] = [world.installOn(FILES), growing()];
  const at = (minutes) => ({ layout: 'branch', at: new Date(Date.now() - minutes * 60_000) });
  const copies = [1, 2, 3].map((count) => checkpoint([session.after(count)], at(9 - count)));
  const fetched = async (...more) => {
    const routes = await requestsDuring(repo, () => push(repo, ...more));
    const shas = routes.flatMap((it) => /blobs\/(\w+)/.exec(it)?.[1] ?? []);
    return shas.filter((it) => repo.objects.get(it).content.startsWith('{'));
  };

  // Each checkpoint's metadata, and one transcript.
  expect(await fetched(...copies)).toHaveLength(4);
  expect(await fetched()).toHaveLength(0);
  expect(await fetched(checkpoint([session.after(5)], at(0)))).toHaveLength(2);
  expect(await sizes(repo)).toEqual([5]);
});

test('a session that arrives both ways counts once, and is never refused', async () => {
  const [repo, session] = [world.installOn(FILES), growing()];
  const { token } = await repo.issueToken();
  const upload = async (count) =>
    (await (await repo.send(session.after(count), token)).json()).status;

  await push(repo, checkpoint([session.after(2)]));
  expect([await upload(1), await upload(2), await upload(3)]).toEqual([
    'unchanged',
    'stored',
    'stored',
  ]);
  await push(repo, checkpoint([session.after(4)]));
  expect(await sizes(repo)).toEqual([4]);
  expect(await upload(6)).toBe('stored');
  await push(repo, checkpoint([session.after(5)]));

  expect(await repo.rows('sessions')).toMatchObject([
    { size: 6, uploader: expect.stringMatching(/^token /) },
  ]);
});

test('what was forgotten or has expired does not come back from git', async () => {
  const repo = world.installOn(FILES);
  const [read, uploaded, expired] = [growing(), growing(), growing()];
  await push(repo, checkpoint([read.after(1)]));
  await repo.upload([uploaded.after(1), expired.after(2)]);

  for (const { id } of [read, uploaded]) await world.api(route(repo, id), ADMIN_TOKEN);
  await world.settled();
  await expire(world.store, new Date());
  await world.sweep();
  const subagent = claudeCode([asks('Look')], { sessionId: read.id, agentId: 'a1' });
  const files = { 'tasks/toolu_1/agent-a1.jsonl': subagent };
  await push(repo, checkpoint([read.after(2), uploaded.after(2), expired.after(2)], { files }));

  expect(await repo.rows('sessions')).toMatchObject([{ id: expired.id, session: null }]);
});

test('near the rate limit it waits, opens nothing, and goes on after a restart', async () => {
  fakeAnthropic({});
  const repo = Object.assign(world.installOn(FILES), { countsRequests: true, requestsLeft: 580 });
  const times = Array.from({ length: 40 }, (_, n) => new Date(Date.now() - (n + 1) * HOUR_MS));
  const steps = failsThenWorks('npm test', 'pnpm test');
  pushCheckpoints(
    repo,
    times.map((at) => checkpoint([claudeCode(steps, { start: at })], { at })),
  );

  await install(repo);
  const early = (await repo.rows('sessions')).map(({ session }) => session.startedAt).sort();
  expect(early.length).toBeGreaterThan(3);
  expect(early.length).toBeLessThan(40);
  expect(early.reverse()).toEqual(times.slice(0, early.length).map((it) => it.toISOString()));
  expect(repo.pulls).toEqual([]);

  repo.requestsLeft = 5000;
  const before = world.github.requests.length;
  const row = world.store.updateTable('repositories').where('id', '=', String(repo.id));
  await row.set({ checkpointsDueAt: new Date() }).execute();
  await world.restart();
  await world.sweep();
  await world.settled();

  expect(repo.openPullRequest().body).toContain('40 of 40 sessions');
  // Two blobs for each checkpoint that was unread, one that was begun, and a few of the harness.
  const blobs = world.github.requests.slice(before).filter((it) => it.includes('/blobs/'));
  expect(blobs.length).toBeLessThanOrEqual(2 * (40 - early.length) + 5);
});

test("a commit's trailers join its CI failure to its session", async () => {
  const repo = world.installOn(FILES);
  for (const name of ['a', 'b', 'c']) {
    const session = growing();
    // The commit names the older checkpoint, whose copy is never read.
    const named = checkpoint([session.after(1)], { at: new Date(Date.now() - HOUR_MS) });
    pushCheckpoints(repo, [named, checkpoint([session.after(2)])]);
    const trailers = ['0123456789ab', named.id].map((id) => `* Work\n\nEntire-Checkpoint: ${id}\n`);
    addRun(repo, name, [unformatted(`${name}.ts`)], {
      head_commit: { message: `Squash\n\n${trailers.join('\n')}` },
      updated_at: new Date().toISOString(),
    });
  }
  fakeAnthropic({});

  await install(repo);

  const runs = (await repo.rows('ciRuns')).map(({ run }) => run);
  const { sessions: all } = await repo.db.sessions.inWindow(DEFAULT_SETTINGS.window);
  const joined = countedRuns(runs, all, DEFAULT_SETTINGS.ci).map(({ session }) => session?.id);
  expect(joined.sort(compareText)).toEqual(all.map(({ id }) => id).sort(compareText));
  expect(runs.map(({ agent }) => agent)).toEqual(['text', 'text', 'text']);
  expect(repo.openPullRequest().title).toContain('npm run format:check');
});

test('the setting turns it off, and on again', async () => {
  const repo = world.installOn({ ...FILES, [SETTINGS]: 'checkpoints: { read: false }' });
  await push(repo, checkpoint([growing().after(1)]));
  expect(await sizes(repo)).toEqual([]);

  await repo.edit({ [SETTINGS]: '' });
  await push(repo);
  expect(await sizes(repo)).toEqual([1]);
});

test.each([
  ['shop', '', true],
  ['till', 'quoting: commands', false],
])('%s is paired with a repository whose settings are "%s"', async (name, settings, isQuoted) => {
  fakeAnthropic(ANSWERS);
  const remote = { checkpoint_remote: { provider: 'github', repo: `acme/${name}-log` } };
  const files = { ...FILES, '.entire/settings.json': JSON.stringify({ strategy_options: remote }) };
  const [repo, thief] = [Object.assign(world.installOn(files), { name }), world.installOn(files)];
  const log = Object.assign(world.installOn({ [SETTINGS]: settings }), { name: `${name}-log` });
  pushCheckpoints(log, aboutCents());
  const warn = vi.spyOn(world.server.services.log, 'warn');

  await install(repo, thief, log);

  const { body } = repo.openPullRequest();
  expect(REQUESTS.some((it) => body.includes(it))).toBe(isQuoted);
  expect([await sizes(thief), await sizes(log)]).toEqual([[], []]);
  expect(warn).toHaveBeenCalledWith(
    expect.stringContaining(`=acme/${thief.name}=acme/${name}-log`),
  );
});

test.runIf(hasGit)(
  '`run` fetches only the checkpoints that the clone lacks',
  async () => {
    const repo = world.installOn(FILES);
    const cwd = checkoutOf(repo, FILES);
    const saved = sessions(4, failsThenWorks('npm test', 'pnpm test')).map((it) =>
      checkpoint([it]),
    );
    pushCheckpoints(repo, saved);
    for (const { ref } of commitCheckpoints(cwd, saved.slice(0, 3))) {
      // The fake hashes in its own way, and has no such object to give.
      repo.refs.set(ref, git(cwd, 'rev-parse', ref));
    }
    world.github.users.set('maintainer-token', MAINTAINER);
    const env = { GITHUB_API_URL: world.github.url, GH_TOKEN: 'maintainer-token' };

    const { stderr } = await harnessmith(['run'], { cwd, env });

    expect(stderr).toBe('');
    expect(repo.openPullRequest().body).toContain('4 of 4 sessions');
  },
  180_000,
);

test('a listing that GitHub cuts short, and a large transcript from a subfolder', async () => {
  const repo = Object.assign(world.installOn(FILES), { isHuge: true });
  const steps = [writes('web/cart.ts'), says('Done. '.repeat(100_000))];
  const transcript = claudeCode(steps, { cwd: '/work/shop/web' });

  await push(repo, checkpoint([transcript], { layout: 'branch', touched: ['web/cart.ts'] }));

  const [{ session }] = await repo.rows('sessions');
  expect([session.cwd, session.events[0].paths]).toEqual(['web', ['web/cart.ts']]);
});
