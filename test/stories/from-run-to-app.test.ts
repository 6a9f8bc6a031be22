import { expect, test } from 'vitest';
import { asFiles, folderWith, harnessmith } from '../support/cli.ts';
import { failsThenWorks, sessions } from '../support/transcripts.ts';
import { MAINTAINER, useWorld } from '../support/world.ts';

const world = useWorld();
const npmFails = () => sessions(3, failsThenWorks('npm test', 'pnpm test'));

function run(repo) {
  world.github.users.set('token', MAINTAINER);
  const env = { GITHUB_API_URL: world.github.url, GH_TOKEN: 'token' };
  return harnessmith(['run', folderWith(asFiles(npmFails())), '--to', `acme/${repo.name}`], {
    env,
  });
}

test('the App keeps a no that `run` was given', async () => {
  const repo = world.installOn({ 'AGENTS.md': 'Run `npm test`.\n' });
  await run(repo);
  repo.openPullRequest().state = 'closed';
  repo.push({ 'AGENTS.md': 'To test, run `npm test`.\n' });

  const repositories = [repo.toJSON()];
  await world.deliver('installation', { action: 'created', repositories });
  await repo.upload(npmFails());

  expect(repo.pulls).toHaveLength(1);
  expect(repo.dashboard().body).toContain('declined, #1');
});

test('`run` keeps a no that the App was given', async () => {
  const repo = world.installOn({ 'AGENTS.md': 'Run `npm test`.\n' });
  await repo.upload(npmFails());
  await repo.close();
  repo.dashboard().state = 'closed';
  repo.push({ 'AGENTS.md': 'To test, run `npm test`.\n' });

  const { stdout } = await run(repo);

  expect(stdout).toContain('declined, #1');
  expect([repo.pulls.length, repo.pulls[0].conversation.length]).toEqual([1, 1]);
});
