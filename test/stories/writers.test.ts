import { expect, test, vi } from 'vitest';
import { dashboardStateIn, proposalStateIn } from '../../src/core/proposals/markers.ts';
import { noticing } from '../support/answers.ts';
import { addRun, unformatted } from '../support/ci.ts';
import { decisionOn } from '../support/fake-anthropic.ts';
import { BOT } from '../support/github/issue-routes.ts';
import { loopback } from '../support/loopback.ts';
import { agentsPull, CENTS, REQUESTS } from '../support/reviews.ts';
import { STRANGER, useGitHub } from '../support/serverless.ts';
import { failsThenWorks, sessions } from '../support/transcripts.ts';
import { MAINTAINER } from '../support/world.ts';

vi.setConfig({ testTimeout: 240_000 });

const repositoryWith = useGitHub();
const FILES = { 'AGENTS.md': '# Shop\n\nRun `npm test`.\n' };
const npmFails = (count = 3) => sessions(count, failsThenWorks('npm test', 'pnpm test'));
const said = (thread) => thread.conversation.map(({ body }) => body);
const mutedIn = (issue) => dashboardStateIn(issue.body).wishes.muted.map(({ id }) => id);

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
  expect(dashboard.body).toContain('| muted, #1 | 4 |');
});

test('a slow run respects a mute that came meanwhile, and one that is overwritten returns', async () => {
  const [repo, evidence] = [repositoryWith(FILES), npmFails()];
  const [id] = /[\da-f]{8}/.exec((await repo.run(evidence.slice(0, 2))).stdout);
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
  const answers = noticing(CENTS, 'Agents compute money with fractions', 'Keep money as integers.');
  let questions = 0;
  const { url } = await loopback(({ body }, response) => {
    questions++;
    const [status, text, headers] = decisionOn(JSON.parse(body), answers).response;
    response.writeHead(status, headers).end(text);
  });
  const env = { ANTHROPIC_API_KEY: 'dummy-key', ANTHROPIC_BASE_URL: url };
  async function isCheap(body) {
    const before = questions;
    const { requests, status } = await repo.job(body, {
      on: repo.issues[0],
      flags: ['--model'],
      env,
    });
    expect(status).toBe(0);
    return requests.length < 50 && questions === before;
  }

  expect(await isCheap()).toBe(false);
  const [dashboard] = repo.issues;
  const { body } = dashboard;
  expect(await isCheap()).toBe(true);
  expect(dashboard.body).toBe(body);

  const { id } = proposalStateIn(repo.pulls.at(-1).body).weakness;
  for (const command of [`show ${id}`, `mute ${id}`, `propose ${id}`])
    expect([command, await isCheap(`/harnessmith ${command}`)]).toEqual([command, true]);
  expect(said(dashboard)[1]).toContain('the next daily round answers it');

  expect(await isCheap()).toBe(false);
  expect(said(dashboard)).toHaveLength(7);
  expect(repo.pulls.at(-1).state).toBe('open');
});
