import { expect, test, vi } from 'vitest';
import { dashboardStateIn, proposalStateIn } from '../../src/core/proposals/markers.ts';
import { noticing } from '../support/answers.ts';
import { addRun, unformatted } from '../support/ci.ts';
import { decisionOn } from '../support/fake-anthropic.ts';
import { BOT } from '../support/github/issue-routes.ts';
import { loopback } from '../support/loopback.ts';
import { agentsPull, CENTS, REQUESTS } from '../support/reviews.ts';
import { STRANGER, useGitHub } from '../support/serverless.ts';
import { fails, failsThenWorks, sessions, sessionsToCome } from '../support/transcripts.ts';
import { MAINTAINER } from '../support/world.ts';

vi.setConfig({ testTimeout: 240_000 });

const repositoryWith = useGitHub();
const FILES = { 'AGENTS.md': '# Shop\n\nRun `npm test`.\n' };
const npmFails = (count = 3) => sessions(count, failsThenWorks('npm test', 'pnpm test'));
const said = (thread) => thread.conversation.map(({ body }) => body);
const mutedIn = (issue) => dashboardStateIn(issue.body).wishes.muted.map(({ id }) => id);

/** Runs the Action, for a comment on the dashboard or on its schedule, and lists the model's jobs. */
async function jobWithModel(repo) {
  const answers = {
    ...noticing(CENTS, 'Agents compute money with fractions', 'Keep money as integers.'),
    retro: () => ({ answer: '', points: [], task: null }),
  };
  const jobs = [];
  const { url } = await loopback(({ body }, response) => {
    const decision = decisionOn(JSON.parse(body), answers);
    jobs.push(decision.request.job);
    const [status, text, headers] = decision.response;
    response.writeHead(status, headers).end(text);
  });
  const env = { ANTHROPIC_API_KEY: 'dummy-key', ANTHROPIC_BASE_URL: url };
  return async (body?) => {
    const { requests, status } = await repo.job(body, {
      on: repo.issues[0],
      flags: ['--model'],
      env,
    });
    expect(status).toBe(0);
    return { requests, jobs: jobs.splice(0) };
  };
}

test("the Action keeps a person's weaknesses and notes, and all outlives their write access", async () => {
  const [repo, evidence] = [repositoryWith(FILES), npmFails(4)];
  const other = repo.addIssue({
    title: 'Harnessmith dashboard',
    body: 'Filed through a form.',
    user: { ...BOT, login: 'feedback-form[bot]' },
  });
  await repo.run(evidence.slice(0, 3));
  const [[pull], [, dashboard]] = [repo.pulls, repo.issues];
  const { id } = proposalStateIn(pull.body).weakness;
  pull.body = `Wait for the release.\r\n\r\n${pull.body}`;
  await repo.run(evidence);
  expect(pull.body).toMatch(/^Wait for the release\.\n\n[^]*4 of 4 sessions/);
  expect(pull.body).not.toContain('3 of 3 sessions');

  // Its job is cancelled.
  repo.addComment(other, `/harnessmith mute ${id.slice(0, 6)}`, MAINTAINER);
  repo.addComment(other, `/harnessmith propose ${id}`, STRANGER);
  await repo.job();
  expect(said(other).slice(2)).toEqual([expect.stringContaining(`I have muted \`${id}\``)]);
  expect(pull).toMatchObject({ state: 'closed', body: expect.stringMatching(/^Wait for/) });

  delete repo.permissions[MAINTAINER.login];
  await repo.job();
  expect([repo.issues.length, repo.pulls.length, mutedIn(dashboard)]).toEqual([2, 1, [id]]);
  expect(dashboard.body).toContain('muted, #1)\n  4 times in 4 sessions');
});

test('a slow run respects a mute that came meanwhile, and one that is overwritten returns', async () => {
  const [repo, evidence] = [repositoryWith(FILES), npmFails()];
  const [id] = /[\da-f]{8}/.exec(
    (await repo.run(evidence.slice(0, 2), { flags: ['--json'] })).json().status,
  );
  const on = repo.addIssue({ user: STRANGER });
  await repo.job(`/harnessmith mute ${id}`, { on });
  const [dashboard, comments] = [repo.issues.pop(), on.conversation.splice(0)];
  repo.github.flakiness = (route) => {
    if (route.endsWith('/actions/runs') && repo.issues.length === 1) repo.issues.push(dashboard);
  };

  await repo.run(evidence);
  repo.github.flakiness = () => undefined;
  expect([repo.pulls, repo.issues.length, mutedIn(dashboard)]).toEqual([[], 2, [id]]);

  on.conversation.push(...comments);
  dashboard.body = '';
  await repo.run(evidence);
  expect([repo.pulls, mutedIn(dashboard), said(on).length]).toEqual([[], [id], 2]);
});

test('a comment, or a day with nothing new, costs under 50 requests and no survey', async () => {
  const repo = repositoryWith(FILES);
  const failCi = (name) =>
    addRun(repo, `claude/${name}`, [unformatted(`${name}.ts`)], {
      updated_at: new Date().toISOString(),
    });
  for (let count = 0; count < 20; count++) failCi(`change-${count}`);
  for (const text of REQUESTS) repo.addReview(agentsPull(repo), MAINTAINER, text);
  const job = await jobWithModel(repo);
  async function isCheap(body?) {
    const { requests, jobs } = await job(body);
    return requests.length < 50 && jobs.length === 0;
  }

  expect(await isCheap()).toBe(false);
  const [dashboard] = repo.issues;
  const { body } = dashboard;
  expect(await isCheap()).toBe(true);
  expect(dashboard.body).toBe(body);
  repo.push({ 'src/cart.ts': 'export {};' });
  expect(await isCheap()).toBe(true);

  const { id } = proposalStateIn(repo.pulls.at(-1).body).weakness;
  for (const command of [`show ${id}`, `mute ${id}`, `propose ${id}`])
    expect([command, await isCheap(`/harnessmith ${command}`)]).toEqual([command, true]);
  expect(said(dashboard)[1]).toContain('the next daily round answers it');

  expect(await isCheap()).toBe(false);
  expect(said(dashboard)).toHaveLength(7);
  expect(repo.pulls.at(-1).state).toBe('open');
});

test('a branch that waits for its pull request is no news, and changed instructions are', async () => {
  const files = {
    'AGENTS.md': '# Shop\n\nSee `src/cart.ts`.\n',
    'src/cart.ts': '',
    'src/a.ts': '',
  };
  const repo = Object.assign(repositoryWith(files), { refusesActions: true });
  for (const text of REQUESTS) repo.addReview(agentsPull(repo), MAINTAINER, text);
  const job = await jobWithModel(repo);
  const isSurveyed = async (body?) => (await job(body)).jobs.some((it) => it !== 'retro');

  expect([await isSurveyed(), await isSurveyed()]).toEqual([true, false]);
  for (const command of ['/retro', '/harnessmith corrections'])
    expect([command, await isSurveyed(command)]).toEqual([command, false]);
  expect(said(repo.issues[0]).at(-1)).toMatch(/fractions[^]*4 pull requests/);

  repo.push({ 'src/cart.ts': null });
  expect(await isSurveyed()).toBe(true);
  repo.push({ 'AGENTS.md': '# Shop\n' });
  expect(await isSurveyed()).toBe(true);

  repo.refusesActions = false;
  expect(await isSurveyed()).toBe(false);
  expect(repo.pulls.at(-1).head.ref).toMatch(/^harnessmith\//);
});

test('a comment costs under 50 requests in a large repository too', async () => {
  const packages = Array.from({ length: 80 }, (_, n) => [
    [`p${n}/AGENTS.md`, `# Part ${n}\n\n@notes.md\n`],
    [`p${n}/notes.md`, `Notes on part ${n}.\n`],
    [`p${n}/package.json`, `{ "name": "p${n}" }`],
  ]);
  const repo = repositoryWith({ ...FILES, ...Object.fromEntries(packages.flat()) });
  await repo.run(npmFails());
  const [[pull], [dashboard]] = [repo.pulls, repo.issues];
  const { id } = proposalStateIn(pull.body).weakness;
  dashboard.number = 5000;
  for (let n = 0; n < 1500; n++) {
    repo.pulls.push({ ...pull, number: n + 2, head: { ref: `work-${n}` }, conversation: [] });
    repo.addIssue({ number: 5001 + n, title: 'A bug', user: STRANGER });
  }

  const { requests } = await repo.job(`/harnessmith mute ${id}`, { on: dashboard });
  expect([pull.state, mutedIn(dashboard)]).toEqual(['closed', [id]]);
  expect(requests.length).toBeLessThan(50);

  // Where the search fails, the lists are read to their ends.
  repo.github.flakiness = (route) =>
    /search|graphql/.test(route) ? { when: 'before' } : undefined;
  await repo.job('/harnessmith status', { on: dashboard });
  repo.github.flakiness = () => undefined;
  expect(said(dashboard).at(-1)).toContain('muted, #1');
});

test('done holds for every writer, and the Action keeps saying that it came back', async () => {
  const repo = repositoryWith(FILES);
  const steps = [fails('make seed', 'Error: connection refused')];
  const evidence = sessions(3, steps);
  const [, id] = /`(\w{8})`/.exec((await repo.run(evidence, { flags: ['--json'] })).json().status);

  await repo.job(`/harnessmith done ${id}`, { on: repo.addIssue({ user: STRANGER }) });
  await repo.run(evidence);
  const dashboard = repo.issues.at(-1);
  expect(dashboard.body).toContain('Left out: 1 done.');

  await repo.run([...evidence, ...sessionsToCome(3, steps)]);
  await repo.job();
  expect(dashboard.body).toContain(`(\`${id}\`, came back)\n  6 times in 6 sessions`);
});
