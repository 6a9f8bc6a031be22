import { expect, onTestFinished, test } from 'vitest';
import { failsThenWorks, sessions } from '../support/transcripts.ts';
import { expectWording } from '../support/wording.ts';
import { useWorld } from '../support/world.ts';

const world = useWorld();
const SETTINGS = '.github/harnessmith.yml';
const AGENTS = '# Shop\n\n<!-- LOCKED -->\nNever deploy.\n<!-- END LOCKED -->\n';
const mistake = failsThenWorks('python seed.py', 'python3 seed.py');

async function withSettings(text, files = {}) {
  const repo = world.installOn({ 'AGENTS.md': AGENTS, [SETTINGS]: text, ...files });
  await repo.upload(sessions(3, mistake));
  return repo;
}

test('invalid settings stop proposals, and the dashboard names the key, until they are mended', async () => {
  const repo = await withSettings('treshold: 4\n');
  expect(repo.pulls).toEqual([]);
  expect(repo.dashboard().body).toContain('`treshold` is not a setting. Did you mean `threshold`?');

  await repo.edit({ [SETTINGS]: 'threshold: 3\n' });

  expect(repo.pulls).toHaveLength(1);
  expect(repo.dashboard().body).not.toContain('treshold');
});

test.each([
  'threshold: 4',
  'minimumSeverity: major',
  'changes: [hook]',
  'budget: { pullRequestsPerWeek: 0 }',
])('%s holds the pull request back', async (text) => {
  expect((await withSettings(text)).pulls).toEqual([]);
});

test('a dry run writes nothing at all', async () => {
  const repo = world.installOn({ 'AGENTS.md': AGENTS, [SETTINGS]: 'dryRun: true' });

  expect(await repo.writesDuring(() => repo.upload(sessions(3, mistake)))).toEqual([]);
});

test('the pull request has the target file, labels, reviewers, draft and sign-off that were asked for', async () => {
  const text =
    'targetFile: docs/rules.md\nlabels: [agents]\nreviewers: [acme/core]\ndraft: true\nsignOff: true';
  const repo = await withSettings(text, { 'docs/rules.md': '# Rules\n' });

  const pull = repo.openPullRequest();
  expect(pull).toMatchObject({ draft: true, labelNames: ['agents'], teams: ['core'] });
  expect(repo.proposedFiles()['docs/rules.md']).toMatch(/^# Rules\n[^]*python3/);
  await expectWording('commit-message', repo.objects.get(pull.head.sha).message);
});

test('a reviewer whom GitHub refuses is named on the dashboard, and the pull request stands', async () => {
  const repo = await withSettings('reviewers: [nobody]');

  expect(repo.dashboard().body).toContain('only be requested from collaborators');
  expect(repo.openPullRequests()).toHaveLength(1);
});

test("the owner's .github repository stands in for a missing file, and not for one that is there", async () => {
  const shared = Object.assign(world.installOn({ [SETTINGS]: 'threshold: 4' }), {
    name: '.github',
  });
  onTestFinished(() => void (shared.name = 'gone'));
  const heir = world.installOn({ 'AGENTS.md': AGENTS });

  await heir.upload(sessions(3, mistake));
  expect([heir.pulls.length, (await withSettings('')).pulls.length]).toEqual([0, 1]);

  await shared.edit({ [SETTINGS]: 'threshold: many' });
  expect(heir.dashboard().body).toContain('in acme/.github: `threshold`');
});

test('a pull request that touches the harness gets one check, and any other gets none', async () => {
  const repo = world.installOn({
    'AGENTS.md': AGENTS,
    'README.md': '',
    [SETTINGS]: 'requiredSections: [Shop]',
  });

  await repo.propose({ 'README.md': 'Hello', 'index.js': '' });
  await repo.propose({ 'AGENTS.md': `${AGENTS}\nBe brief.\n` });
  const pull = await repo.propose({
    'AGENTS.md': AGENTS.replace('Never', 'Always').replace('Shop', 'Store'),
  });
  await repo.announce('pull_request', { action: 'opened', pull_request: pull });

  expect(repo.checks).toMatchObject([
    { conclusion: 'success' },
    {
      conclusion: 'failure',
      head_sha: pull.head.sha,
      output: {
        summary: expect.stringMatching(
          /required section "Shop"[^]*LOCKED block that began at line 3/,
        ),
      },
    },
  ]);
});
