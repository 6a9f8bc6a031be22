import { expect, test } from 'vitest';
import { failsThenWorks, sessions } from '../support/transcripts.ts';
import { useWorld } from '../support/world.ts';

const world = useWorld();

/** As if the server had died between pushing the branch and opening its pull request. */
async function halfOpened() {
  const repo = world.installOn({ 'AGENTS.md': 'Run `npm test`.\n' });
  await repo.upload(sessions(3, failsThenWorks('npm test', 'pnpm test')));
  const [proposal] = await repo.db.proposals.all();
  repo.pulls.length = 0;
  await repo.db.proposals.save({ ...proposal, state: 'opening', number: null });
  return [repo, proposal.branch];
}

test('a discarded proposal takes its branch with it', async () => {
  const [repo] = await halfOpened();

  await repo.edit({ 'AGENTS.md': 'Run `pnpm test`.\n' });

  expect(await repo.rows('proposals')).toEqual([]);
  expect([...repo.branches.keys()]).toEqual(['main']);
});

test('a discarded proposal leaves a branch that a person has pushed to', async () => {
  const [repo, branch] = await halfOpened();
  repo.push({ 'notes.md': 'Mine\n' }, { branch });

  await repo.edit({ 'AGENTS.md': 'Run `pnpm test`.\n' });

  expect(await repo.rows('proposals')).toEqual([]);
  expect(repo.files(branch)['notes.md']).toBe('Mine\n');
});

test('a reviewer or a team that GitHub refuses does not cost the others', async () => {
  const settings = 'reviewers: [nobody, acme/core, maintainer]';
  const repo = world.installOn({ 'AGENTS.md': '# Shop\n', '.github/harnessmith.yml': settings });
  repo.hidesTeams = true;

  await repo.upload(sessions(3, failsThenWorks('python seed.py', 'python3 seed.py')));

  expect(repo.openPullRequest()).toMatchObject({ reviewers: ['maintainer'], teams: [] });
  expect(repo.dashboard().body).toMatch(/nobody: .*collaborators.*acme\/core: .*Members: read/);
});
