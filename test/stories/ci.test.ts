import { expect, test } from 'vitest';
import { addRun, jobLog, unformatted } from '../support/ci.ts';
import { claudeCode, says, works, writes } from '../support/transcripts.ts';
import { useWorld } from '../support/world.ts';

const world = useWorld();
const FILES = { 'AGENTS.md': '# Shop\n' };
const BRANCHES = ['claude/a', 'codex/b', 'copilot/c'];
const threeRuns = (repo, log = unformatted(), extra = {}) =>
  BRANCHES.map((branch) => addRun(repo, branch, [log], extra));

async function deliver(repo, runs) {
  for (const { jobs: _jobs, ...workflow_run } of runs) {
    expect(
      (await world.deliver('workflow_run', { action: 'completed', workflow_run, repository: repo }))
        .status,
    ).toBe(200);
  }
  await world.settled();
}

test('three agent pull requests that fail the formatter give one pull request naming the command', async () => {
  const repo = world.installOn(FILES);
  const runs = BRANCHES.map((branch) => addRun(repo, branch, [unformatted(`${branch}.ts`)]));

  await deliver(repo, [addRun(repo, 'claude/a', []), ...runs]);

  expect(repo.proposedFiles()['AGENTS.md']).toContain(
    '- Run `npm run format:check` before you push',
  );
  const { body } = repo.openPullRequest();
  expect(body).toContain('**3 changes**');
  expect(body).toContain(
    `/pull/${runs[0].id}), [run](${runs[0].html_url}), [job](${runs[0].jobs[0].html_url})`,
  );
  expect(body).toContain('a change to `cart.ts`');
});

test('one pull request failing in twelve matrix legs, three re-runs and another push gives none', async () => {
  const repo = world.installOn(FILES);
  const legs = Array(12).fill(unformatted());
  const { id, head_sha } = addRun(repo, 'claude/a', legs);
  for (const run_attempt of [2, 3, 4])
    addRun(repo, 'claude/a', legs, { id, head_sha, run_attempt });
  addRun(repo, 'claude/a', legs);

  await deliver(repo, repo.runs);

  expect((await repo.rows('ciRuns')).map(({ run }) => run.failures.length)).toEqual([
    1, 1, 1, 1, 1,
  ]);
  expect(repo.pulls).toEqual([]);
});

test.each([
  [
    'a network outage',
    (repo) => threeRuns(repo, jobLog('npm run format:check', 'npm error getaddrinfo EAI_AGAIN')),
  ],
  ['cancelled runs', (repo) => threeRuns(repo, unformatted(), { conclusion: 'cancelled' })],
  [
    "people's own changes",
    (repo) => ['a', 'b', 'c'].map((branch) => addRun(repo, branch, [unformatted()])),
  ],
  [
    'what the base branch already had',
    (repo) => [addRun(repo, 'main', [unformatted()]), ...threeRuns(repo)],
  ],
  [
    'what the base branch shows a moment later',
    (repo) => [...threeRuns(repo), addRun(repo, 'main', [unformatted()])].reverse(),
  ],
  [
    'one commit under three names',
    (repo) => threeRuns(repo, unformatted(), { head_sha: 'a'.repeat(40) }),
  ],
  [
    'a pull request in the merge queue',
    (repo) =>
      ['claude/a', 'gh-readonly-queue/main/pr-1-a', 'gh-readonly-queue/main/pr-1-b'].map((branch) =>
        addRun(repo, branch, [unformatted()], {
          head_commit: {
            message: 'Work',
            author: { name: 'Claude', email: 'noreply@anthropic.com' },
          },
        }),
      ),
  ],
  ['logs that are all gone', (repo) => threeRuns(repo, 410)],
  [
    'unrelated test failures',
    (repo) =>
      BRANCHES.map((branch) => addRun(repo, branch, [jobLog('npm test', `not ok 1 - ${branch}`)])),
  ],
  [
    'failures that pass on a re-run',
    (repo) =>
      threeRuns(repo).flatMap((run) => [
        addRun(repo, run.head_branch, [], { id: run.id, head_sha: run.head_sha, run_attempt: 2 }),
        run,
      ]),
  ],
])('%s gives none', async (_what, runsOf) => {
  const repo = world.installOn(FILES);

  await deliver(repo, runsOf(repo));

  expect(repo.pulls).toEqual([]);
});

test('a script that only a subfolder has gives none', async () => {
  const repo = world.installOn({ ...FILES, 'package.json': '{}', 'web/package.json': '{}' });

  await deliver(repo, threeRuns(repo));

  expect(repo.pulls).toEqual([]);
});

test("a fork's log is not even fetched, unless the settings allow it", async () => {
  const [closed, open] = [
    world.installOn(FILES),
    world.installOn({ ...FILES, '.github/harnessmith.yml': 'ci:\n  forks: true\n' }),
  ];

  for (const repo of [closed, open])
    await deliver(repo, threeRuns(repo, unformatted(), { head_repository: { id: 1 } }));

  expect([closed.runs[0].jobs[0].downloads, closed.pulls.length, open.pulls.length]).toEqual([
    undefined,
    0,
    1,
  ]);
});

test('a setting widens it to all changes, but never to our own branches', async () => {
  const repo = world.installOn({ ...FILES, '.github/harnessmith.yml': 'ci:\n  changes: all\n' });

  await deliver(
    repo,
    ['a', 'b', 'harnessmith/x'].map((branch) => addRun(repo, branch, [unformatted()])),
  );
  expect(repo.pulls).toEqual([]);

  await deliver(repo, [addRun(repo, 'c', [unformatted()])]);
  expect(repo.pulls).toHaveLength(1);
});

test('a duplicate, late or out-of-order delivery changes nothing', async () => {
  const repo = world.installOn(FILES);
  const runs = [...threeRuns(repo), addRun(repo, 'claude/a', [])];
  await deliver(repo, runs);
  const writes = world.github.writes.length;
  const { body } = repo.openPullRequest();

  await deliver(repo, runs);
  await world.store.deleteFrom('ciRuns').where('repositoryId', '=', String(repo.id)).execute();
  await deliver(repo, [runs[3], runs[2], runs[0], runs[1]]);

  expect([world.github.writes.length, repo.openPullRequest().body]).toEqual([writes, body]);
});

test('sessions that arrive later make their branches count, and are joined to the failures', async () => {
  const repo = world.installOn(FILES);
  await deliver(
    repo,
    ['a', 'b', 'c'].map((branch) => addRun(repo, branch, [unformatted()])),
  );
  const steps = [writes('cart.ts'), works('git push'), says('All checks pass.')];

  await repo.upload(['a', 'b', 'c'].map((gitBranch) => claudeCode(steps, { gitBranch })));

  const { body } = repo.openPullRequest();
  expect(
    body.match(/had not run the check since its last edit, and reported success/g),
  ).toHaveLength(3);
});

test('two changes of one session are one source', async () => {
  const repo = world.installOn(FILES);
  await repo.upload([
    claudeCode([works('git push origin claude/a'), works('git push origin codex/b')]),
  ]);

  await deliver(repo, threeRuns(repo));

  expect(repo.pulls).toEqual([]);
});

test('when the harness already asks for the check, the pull request is a hook', async () => {
  const repo = world.installOn({ 'AGENTS.md': 'Run `npm run format:check` before you push.\n' });

  await deliver(repo, threeRuns(repo));

  expect(JSON.parse(repo.proposedFiles()['.harnessmith/rules.json']).rules).toMatchObject([
    { require: ['npm run format:check'], before: 'git push' },
  ]);
});

test("a log that is late is waited for, and for one that is gone the step's name has to do", async () => {
  const repo = world.installOn(FILES);
  const late = addRun(repo, 'claude/a', [unformatted()], { updated_at: new Date().toISOString() });
  const fault = world.github.failOnce(/\/logs$/, 'before', 404);
  await deliver(repo, [late]);

  await deliver(
    repo,
    ['codex/b', 'copilot/c'].map((branch) =>
      addRun(repo, branch, [410], { updated_at: late.updated_at }),
    ),
  );

  expect([fault.hasHappened, late.jobs[0].downloads]).toEqual([true, 2]);
  expect(repo.openPullRequest().title).toContain('npm run format:check');
});

test('on installation the last month is read, unless the rate limit is near', async () => {
  const [repo, busy] = [
    world.installOn(FILES),
    Object.assign(world.installOn(FILES), { requestsLeft: 10 }),
  ];
  for (const each of [repo, busy]) threeRuns(each);

  await world.deliver('installation', { action: 'created', repositories: [repo, busy] });
  await world.settled();

  expect(repo.openPullRequest().title).toContain('npm run format:check');
  expect([
    busy.runs[0].jobs[0].downloads,
    (await busy.rows('ciRuns'))[0].dueAt > new Date(),
  ]).toEqual([undefined, true]);
});

test("other CI systems' failed checks and statuses are kept, and Actions' own checks are not", async () => {
  const repo = world.installOn(FILES);
  const check = (id, slug) => ({
    id,
    name: 'build',
    status: 'completed',
    conclusion: 'failure',
    completed_at: '2026-06-01T00:00:00Z',
    app: { slug },
    check_suite: { head_branch: 'claude/a' },
    output: { text: 'a.ts(1,1): error TS2304: no name' },
  });

  await world.deliver('check_run', {
    action: 'completed',
    check_run: check(1, 'other-ci'),
    repository: repo,
  });
  await world.deliver('check_run', {
    action: 'completed',
    check_run: check(2, 'github-actions'),
    repository: repo,
  });
  await world.deliver('status', {
    state: 'failure',
    context: 'ci/lint',
    updated_at: '2026-06-01T00:00:00Z',
    branches: [{ name: 'codex/b' }],
    commit: {
      commit: {
        author: { date: '2026-06-01T00:00:00Z' },
        committer: { date: '2026-06-01T00:00:00Z' },
      },
    },
    repository: repo,
  });
  await world.settled();

  expect(
    (await repo.rows('ciRuns')).map(({ run }) => `${run.agent} ${run.failures[0].kind}`).sort(),
  ).toEqual(['claude-code types', 'codex lint']);
});
