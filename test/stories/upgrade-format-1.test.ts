import { describe, expect, test } from 'vitest';
import { reconcile } from '../../src/app/jobs/reconcile.ts';
import { scopeOf } from '../../src/app/services.ts';
import { upgradeFromRelease } from '../support/release.ts';
import { claudeCode, failsThenWorks } from '../support/transcripts.ts';
import { useWorld } from '../support/world.ts';

const world = useWorld({ RETENTION_DAYS: '36500' });
const FILES = { 'AGENTS.md': 'Run `pnpm test`.\n', '.github/harnessmith.yml': 'history: team' };
const PYTHON = failsThenWorks('python seed.py', 'python3 seed.py');
const EXPIRE_ALL = 'update harnessmith.sessions set session = null';

const ask = async (query, input = {}) =>
  (await (await world.api(`POST /repos/acme/shop/history/${query}`, 'hsm_sample', input)).json())
    .text;

/** Sessions after all those of the release's store, each on a day of its own. */
const later = (count, steps) =>
  Array.from({ length: count }, (_, day) =>
    claudeCode(steps, { start: Date.UTC(2026, 2, 5 + day) }),
  );

/** Makes #2 an open pull request, on GitHub and in the store. */
function withOpenPullRequest(repo) {
  const branch = 'harnessmith/e05d4e95-9ae1';
  const rule = '\n## Project-local rules\n\n- Run `python3 seed.py`, not `python seed.py`.\n';
  const head = repo.push({ 'AGENTS.md': FILES['AGENTS.md'] + rule }, { branch });
  repo.pulls[1].state = 'open';
  const content = JSON.stringify({ commits: [head], done: ['labels'] });
  return `update harnessmith.proposals set state = 'open', content = content || '${content}' where number = 2`;
}

test("release 0.1's store opens whole: its sessions, token, decisions, effect and retrospective", async () => {
  const repo = await upgradeFromRelease(world, FILES);

  await repo.upload(later(1, PYTHON));

  expect(repo.pulls).toHaveLength(2);
  expect(await ask('status')).toMatch(
    /(?=[^]*declined, #2)[^]*merged, #1[^]*3 of 3 \| 0 of 3 \|  \|[^]*\*\*7 sessions\*\* and \*\*1 CI failure\*\*/,
  );
  expect(await ask('show', { session: 'seed1', line: 3 })).toContain('python: command not found');
  expect(await ask('retro')).toContain('Since the last retrospective');
});

describe.each([
  ['are still stored', ''],
  ['have expired', EXPIRE_ALL],
])("when release 0.1's sessions %s", (_state, statement) => {
  test('more evidence of a declined mistake opens nothing, and its id stays', async () => {
    const repo = await upgradeFromRelease(world, FILES, () => statement);

    await repo.upload(later(3, PYTHON));

    expect(repo.pulls).toHaveLength(2);
    expect(await ask('status')).toMatch(/`e05d4e95`, declined, #2\)\n.* in 6 sessions/);
  });

  test('a merged mistake that goes on is not called fixed', async () => {
    const repo = await upgradeFromRelease(world, FILES, () => statement);

    // One at a time, since the effect is reported as soon as it is clear.
    for (const it of later(9, failsThenWorks('npm test', 'pnpm test'))) await repo.upload([it]);

    const status = await ask('status');
    expect(status).toMatch(/#1 AGENTS.* \| 3 of 3 \| 9 of 12 \|  \|/);
    expect(status).not.toContain('fixed');
  });

  test('an open pull request stays open', async () => {
    const repo = await upgradeFromRelease(
      world,
      FILES,
      (it) => `${withOpenPullRequest(it)}; ${statement}`,
    );

    await repo.reconcile();
    await repo.upload(later(1, PYTHON));

    expect(repo.openPullRequests()).toMatchObject([{ number: 2, conversation: [] }]);
    expect(repo.openPullRequest().body).toContain('in 4 of 7 sessions');
  });
});

test('an open pull request is not withdrawn before the first judgement', async () => {
  const repo = await upgradeFromRelease(world, FILES, withOpenPullRequest);
  await world.settled();
  await world.store.updateTable('ledgers').set({ judged: null }).execute();

  expect(await reconcile(scopeOf(world.server.services, '4242'))).toBeUndefined();
  expect(repo.openPullRequests()).toHaveLength(1);
});
