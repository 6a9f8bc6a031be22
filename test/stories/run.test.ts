import { expect, test, vi } from 'vitest';
import { dashboardStateIn, proposalStateIn } from '../../src/core/proposals/markers.ts';
import { noticing } from '../support/answers.ts';
import { addRun, unformatted } from '../support/ci.ts';
import { decisionOn } from '../support/fake-anthropic.ts';
import { BOT } from '../support/github/issue-routes.ts';
import { loopback } from '../support/loopback.ts';
import { agentsPull, CENTS, REQUESTS } from '../support/reviews.ts';
import { STRANGER, useGitHub } from '../support/serverless.ts';
import { asks, failsThenWorks, says, sessions, works } from '../support/transcripts.ts';
import { MAINTAINER } from '../support/world.ts';

// Each run is a process that builds its store, which takes seconds.
vi.setConfig({ testTimeout: 180_000 });

const repositoryWith = useGitHub();
const FILES = { 'AGENTS.md': '# Shop\n\nRun `npm test`.\n' };
const npmFails = (count = 3) => sessions(count, failsThenWorks('npm test', 'pnpm test'));
const said = (thread) => thread.conversation.map(({ body }) => body);

function failCi(repo) {
  for (const name of ['a', 'b', 'c'])
    addRun(repo, `claude/${name}`, [unformatted(`${name}.ts`)], {
      updated_at: new Date().toISOString(),
    });
}

test('two runs open one pull request, which lasts without its evidence and stays closed', async () => {
  const [repo, evidence] = [repositoryWith(FILES), npmFails()];

  const first = await repo.run(evidence, { flags: ['--json'] });
  const [pull] = repo.pulls;
  expect(first.json().pullRequest).toMatchObject({ number: 1, title: pull.title });
  expect(repo.files(pull.head.ref)['AGENTS.md']).toContain('Run `pnpm test`.');
  expect(proposalStateIn(pull.body).weakness.hashes.join()).toMatch(/^(?:[\da-f]{16},?)+$/);
  expect((await repo.run(evidence)).writes).toEqual([]);

  const { body } = pull;
  await repo.run(npmFails(2), { env: { GH_TOKEN: 'job-token' } });
  expect([pull.state, pull.body, repo.issues.length]).toEqual(['open', body, 1]);

  pull.state = 'closed';
  await repo.run(npmFails(6));
  await repo.run(npmFails(6), { env: { GH_TOKEN: 'job-token' } });
  expect(repo.pulls).toHaveLength(1);
  expect(said(pull)).toEqual([expect.stringContaining('I take this as a no')]);
});

test('only a machine that saw the mistake can call it fixed', async () => {
  const [repo, before] = [repositoryWith(FILES), npmFails(6)];
  await repo.run(before);
  const [pull] = repo.pulls;
  repo.merge(pull);
  const [ofAnother, after] = [
    npmFails(2),
    sessions(12, [asks('Test it.'), works('pnpm test'), says('Done.')]),
  ];

  await repo.run(after);
  expect(said(pull)).toEqual([]);

  await repo.run([...before, ...after]);
  expect(said(pull)).toEqual([expect.stringMatching(/^\*\*Fixed[^]*that `run` has read/)]);
  expect((await repo.job()).summary).toContain('| 6 of 6 | 0 of 12 | fixed |');

  const more = sessions(3, [asks('Test it.'), works('pnpm test'), says('Done.')]);
  await repo.run(more);
  const again = await repo.run([...after.slice(-4), ...more], { flags: ['--json'] });
  expect(again.writes.filter((it) => !it.includes('/issues/'))).toEqual([]);
  expect(again.json().saved).toMatchObject({
    avoided: { repeats: 15, calls: 15 },
    changes: [{ before: { hits: 6, of: 6 }, after: { hits: 0, of: 15 } }],
  });

  // Another person's sessions, from days that are already counted.
  const joined = await repo.run(ofAnother, { flags: ['--json'] });
  expect(joined.json().saved.changes).toMatchObject([{ after: { hits: 2, of: 17 } }]);
});

test('a dry run writes nothing, and shows the pull request', async () => {
  const repo = repositoryWith(FILES);

  const { stdout, writes } = await repo.run(npmFails(), { flags: ['--dry-run'] });

  expect(writes).toEqual([]);
  expect(stdout).toMatch(/Would open "AGENTS.md: [^]*\+Run `pnpm test`/);
});

test("a stranger's markers and dashboard count for nothing", async () => {
  const [source, repo] = [repositoryWith(FILES), repositoryWith(FILES)];
  await source.run(npmFails());
  const { head, body } = source.pulls[0];
  const forged = { body, state: 'closed', user: STRANGER };
  repo.addPull(`${head.ref}-x`, 'main', forged);
  Object.assign(repo.addPull(`${head.ref}-y`, 'main', { ...forged, user: BOT }).head, {
    repo: { id: 1 },
  });
  const copy = repo.addIssue({ ...source.issues[0], user: STRANGER, labelNames: [] });
  repo.addIssue({
    ...source.issues[0],
    number: 101,
    labelNames: [],
    user: { ...BOT, login: 'feedback-form[bot]' },
  });

  await repo.run(npmFails());

  expect(repo.pulls.map(({ state }) => state)).toEqual(['closed', 'closed', 'open']);
  expect([repo.issues.length, copy.body]).toEqual([3, source.issues[0].body]);
});

test('a closed pull request whose marker is gone is still a no', async () => {
  const repo = repositoryWith(FILES);
  await repo.run(npmFails());
  Object.assign(repo.pulls[0], { state: 'closed', body: 'No, thanks.' });
  repo.push({ 'AGENTS.md': '# Shop\n\nTo test, run `npm test`.\n' });

  await repo.run(npmFails());

  expect(repo.pulls).toHaveLength(1);
});

test('it stands back where the App keeps a dashboard', async () => {
  const repo = repositoryWith(FILES);
  repo.addIssue({ title: 'Harnessmith dashboard', body: 'I have seen', user: BOT });

  const { stdout, status, writes } = await repo.run(npmFails());

  expect([status, writes]).toEqual([0, []]);
  expect(stdout).toContain('The App looks after this repository');
});

test('where Actions may not open pull requests, the branch waits for the setting', async () => {
  const repo = Object.assign(repositoryWith(FILES), { refusesActions: true });
  failCi(repo);
  addRun(repo, 'claude/late', [404], { updated_at: new Date().toISOString() });

  const { summary, status } = await repo.job();
  const [, branch] = repo.branches.keys();
  expect([status, repo.pulls]).toEqual([0, []]);
  expect(summary).toContain('Allow GitHub Actions to create and approve pull requests');
  expect(summary).toContain(`/compare/main...${branch}?expand=1`);

  repo.refusesActions = false;
  await repo.job();
  expect(repo.pulls).toMatchObject([{ state: 'open', head: { ref: branch } }]);
  expect(repo.pulls[0].body).toContain('Approve workflows to run');
  expect(dashboardStateIn(repo.issues[0].body).pushed).toBeUndefined();
});

test("a writer's comment is carried out and remembered, and a stranger's is not", async () => {
  const repo = repositoryWith(FILES);
  failCi(repo);
  await repo.job();
  const [pull] = repo.pulls;
  await repo.job('/harnessmith show', { on: pull });
  expect(said(pull).at(-1)).toContain('claude/');
  const mute = `/harnessmith mute ${proposalStateIn(pull.body).weakness.id}`;

  expect((await repo.job(mute, { on: pull, by: STRANGER })).writes).toEqual([]);

  await repo.job(mute, { on: pull });
  expect(pull.state).toBe('closed');
  expect(said(pull).at(-1)).toContain('I have muted');

  await repo.job('/harnessmith status', { on: repo.issues[0] });
  expect(repo.pulls).toHaveLength(1);
  expect(said(repo.issues[0]).at(-1)).toContain('muted, #1');
});

test("a comment's wish waits for the machine that has the evidence", async () => {
  const [repo, evidence] = [repositoryWith(FILES), npmFails(2)];
  const { status } = (await repo.run(evidence, { flags: ['--json'] })).json();
  const on = repo.addIssue({ user: STRANGER });

  await repo.job(`/harnessmith propose ${/[\da-f]{8}/.exec(status)[0]} Test with \`pnpm test\`.`, {
    on,
  });
  expect(said(on).at(-1)).toContain('the next run that has it will propose it.');

  await repo.run(evidence);
  expect(repo.files(repo.pulls[0].head.ref)['AGENTS.md']).toContain('Test with `pnpm test`.');
});

test('review comments wait for a model, which a dry run also asks', async () => {
  const repo = repositoryWith(FILES);
  for (const text of REQUESTS) repo.addReview(agentsPull(repo), MAINTAINER, text);

  await repo.job();

  expect(repo.issues[0].body).toContain('4 review comments on 4 pull requests wait for a model');

  const answers = noticing(CENTS, 'Agents compute money with fractions', 'Keep money as integers.');
  const { url } = await loopback(({ body }, response) => {
    const [status, text, headers] = decisionOn(JSON.parse(body), answers).response;
    response.writeHead(status, headers).end(text);
  });
  const env = { ANTHROPIC_API_KEY: 'dummy-key', ANTHROPIC_BASE_URL: url };
  const planned = await repo.run([], { flags: ['--model', '--dry-run', '--json'], env });
  expect([planned.writes, planned.json().pullRequest.body]).toEqual([
    [],
    expect.stringContaining('+- Keep money as integers.'),
  ]);

  await repo.run([], { flags: ['--model'], env });
  await repo.job();
  expect(repo.pulls.slice(REQUESTS.length)).toMatchObject([{ state: 'open' }]);
});

test('a run that GitHub cuts short is finished by the next', async () => {
  const [repo, evidence] = [repositoryWith(FILES), npmFails()];
  repo.github.failOnce(/^POST .*\/pulls$/, 'before', 429, { 'retry-after': '60' });

  expect((await repo.run(evidence)).stderr).toContain("GitHub's rate limit is spent");
  repo.push({ 'README.md': 'New.' });
  await repo.run(evidence);
  repo.pulls[0].body = `A reviewer's note.\n\n${repo.pulls[0].body}`;
  await repo.run(evidence);

  expect(repo.pulls).toMatchObject([
    { state: 'open', conversation: [], body: expect.stringMatching(/^A reviewer's note/) },
  ]);
});

test.each([
  [{ GH_TOKEN: '', PATH: '' }, 'Set GH_TOKEN or GITHUB_TOKEN'],
  [{ GH_TOKEN: 'expired' }, 'Check the token.'],
  [{ GH_TOKEN: 'stranger-token' }, 'stranger has no write access'],
  [{ GH_TOKEN: 'one\ntwo' }, 'The GitHub token holds a space, a line break'],
  [{ GITHUB_API_URL: 'github' }, 'GITHUB_API_URL is not a URL'],
])('with %j it says what is wrong', async (env, message) => {
  const { status, stderr, writes } = await repositoryWith(FILES).run([], { env });

  expect([status, writes]).toEqual([1, []]);
  expect(stderr).toContain(message);
});
