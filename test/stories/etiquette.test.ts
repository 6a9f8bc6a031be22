import { expect, test } from 'vitest';
import { asks, claudeCode, failsThenWorks, says, sessions, works } from '../support/transcripts.ts';
import { useWorld } from '../support/world.ts';

const world = useWorld({ ALLOWED_OWNERS: 'heir' });
const FILES = { 'AGENTS.md': '# Shop\n\nRun `npm test` often.\n', 'index.js': '' };
const SETTINGS = '.github/harnessmith.yml';
const npmTest = failsThenWorks('npm test', 'pnpm test');
const seed = failsThenWorks('python seed.py', 'python3 seed.py');
const calm = [asks('Look.'), works('ls'), says('Done.')];
const later = (steps, count = 3) =>
  Array.from({ length: count }, (_, index) =>
    claudeCode(steps, { start: Date.now() + (index + 1) * 4 * 3_600_000 }),
  );

async function withPullRequest(files = {}) {
  const repo = world.installOn({ ...FILES, ...files });
  await repo.upload(sessions(3, npmTest));
  return [repo, repo.openPullRequest()];
}

async function letAWeekPass(repo) {
  for (const proposal of await repo.db.proposals.all())
    await repo.db.proposals.save({
      ...proposal,
      at: new Date(Date.parse(proposal.at) - 7 * 86_400_000).toISOString(),
    });
}

test('just installed, with nothing to say, it stays silent', async () => {
  const repo = world.installOn(FILES);

  const writes = await repo.writesDuring(async () => {
    await repo.announce('installation', {
      action: 'created',
      repositories: [repo],
      repository: undefined,
    });
    await repo.upload([...sessions(2, npmTest), ...sessions(2, calm)]);
  });

  expect(writes).toEqual([]);
});

test('at most five are opened in a week, and the sixth follows when the week is over', async () => {
  const repo = world.installOn(FILES);
  await repo.upload(
    sessions(
      3,
      'abcdef'
        .split('')
        .flatMap((name) => failsThenWorks(`${name}tool build`, `npx ${name}tool build`)),
    ),
  );

  for (let count = 0; count < 5; count++) await repo.close();
  expect(repo.pulls).toHaveLength(5);

  await letAWeekPass(repo);
  await repo.reconcile();
  expect(repo.pulls).toHaveLength(6);
});

test('more evidence edits the description and the dashboard, and notifies nobody', async () => {
  const [repo] = await withPullRequest();

  const writes = await repo.writesDuring(() => repo.upload(sessions(1, npmTest)));

  expect(writes).toEqual([
    expect.stringMatching(/^PATCH .*pulls\/1$/),
    expect.stringMatching(/^PATCH .*issues/),
  ]);
});

test('a no holds for the weakness under any wording, and it says once how to undo it', async () => {
  const [repo, pull] = await withPullRequest();
  await repo.close();
  await repo.reopen(pull);
  await repo.close();

  await repo.edit({ 'AGENTS.md': '# Shop\n' });
  await repo.upload(sessions(3, npmTest));

  expect(repo.pulls).toHaveLength(1);
  expect(repo.said(pull)).toEqual([expect.stringContaining('reopen this pull request')]);
});

test('after a person has pushed to the branch it never writes there again, and says so once', async () => {
  const [repo, pull] = await withPullRequest();
  await repo.edit({ 'AGENTS.md': '# Shop\n\nAlways run `pnpm test`.\n' }, pull.head.ref);
  const head = repo.branches.get(pull.head.ref);

  await repo.edit({ 'AGENTS.md': '# Shop\n' });
  await repo.upload(sessions(1, npmTest));

  expect(repo.said(pull)).toEqual([expect.stringContaining('will not write to it again')]);
  expect([repo.branches.get(pull.head.ref), pull.state]).toEqual([head, 'open']);
});

test('merged with edits, it follows the text that was merged', async () => {
  const [repo, pull] = await withPullRequest();
  await repo.edit(
    { 'AGENTS.md': '# Shop\n\nThis project uses pnpm, also for its tests.\n' },
    pull.head.ref,
  );
  await repo.merge();
  expect(repo.dashboard().body).toContain('merged, #1');

  await repo.upload(sessions(3, npmTest));

  expect(repo.openPullRequest().body).toMatch(
    /since #1 was merged[^]*Line 3 of AGENTS.md already says how/,
  );
});

test('a conflict is resolved by applying the change again, as one commit', async () => {
  const [repo, pull] = await withPullRequest();

  await repo.edit({ 'AGENTS.md': `Be brief.\n\n${FILES['AGENTS.md']}` });

  expect(repo.proposedFiles()['AGENTS.md']).toBe('Be brief.\n\n# Shop\n\nRun `pnpm test` often.\n');
  expect(repo.ancestry(pull.head.ref).slice(1)).toEqual(repo.ancestry('main'));
  expect(repo.said(pull)).toEqual([]);
});

test('the change follows its line when that is reworded', async () => {
  const [repo] = await withPullRequest();

  await repo.edit({ 'AGENTS.md': 'Always run `npm test`.\n' });

  expect(repo.proposedFiles()['AGENTS.md']).toBe('Always run `pnpm test`.\n');
  expect(repo.pulls).toMatchObject([{ body: expect.stringContaining('+Always run `pnpm test`.') }]);
});

test('a base that moves without a conflict is left alone', async () => {
  const [repo] = await withPullRequest();

  expect(await repo.writesDuring(() => repo.edit({ 'index.js': 'shop();' }))).toEqual([]);
});

test('a fix by hand withdraws it, and it is said if the weakness comes back', async () => {
  const [repo, pull] = await withPullRequest();

  await repo.edit({ 'AGENTS.md': 'Test with `pnpm test`.\n' });
  expect(repo.said(pull)).toEqual([expect.stringMatching(/withdrawing.*by hand/)]);
  expect([pull.state, ...repo.branches.keys()]).toEqual(['closed', 'main']);

  await repo.upload(later(npmTest));
  expect(repo.openPullRequest()).toMatchObject({
    title: expect.stringMatching(/^Hook/),
    body: expect.stringContaining('since #1 was made needless by a fix by hand'),
  });
});

test('a rule that a person writes in other words withdraws the one that would add it', async () => {
  const repo = world.installOn(FILES);
  await repo.upload(sessions(3, seed));

  await repo.edit({ 'AGENTS.md': 'Seed with `python3 seed.py`.\n' });

  expect(repo.said(repo.pulls[0])).toEqual([
    expect.stringContaining('AGENTS.md:1 already says how'),
  ]);
});

test('evidence that ages out withdraws it, and only new evidence brings it back', async () => {
  const [repo, pull] = await withPullRequest({ [SETTINGS]: 'window: { sessions: 5, days: 1 }' });

  await repo.upload(sessions(5, calm));
  expect(repo.said(pull)).toEqual([expect.stringContaining('aged out')]);

  await repo.upload(later(npmTest));
  expect(repo.openPullRequest()).toMatchObject({ number: 2, title: pull.title });
});

test('one that a person has reopened is not withdrawn again', async () => {
  const [repo, pull] = await withPullRequest({ [SETTINGS]: 'window: { sessions: 5, days: 1 }' });
  await repo.upload(sessions(5, calm));

  repo.branches.set(pull.head.ref, pull.head.sha);
  await repo.reopen(pull);

  expect(pull.state).toBe('open');
});

test.each([
  ['reverted', FILES['AGENTS.md']],
  ['deleted', '# Shop\n'],
])('a merged change that is %s is a no', async (_how, text) => {
  const [repo] = await withPullRequest();
  await repo.merge();

  await repo.edit({ 'AGENTS.md': text });
  await repo.upload(sessions(3, npmTest));

  expect(repo.pulls).toHaveLength(1);
  expect(repo.dashboard().body).toMatch(/declined, #1[^]*taken back/);
});

test('a closed dashboard is left alone until it is reopened', async () => {
  const [repo] = await withPullRequest();
  const dashboard = Object.assign(repo.dashboard(), { state: 'closed' });

  await repo.upload(sessions(1, calm));
  expect(repo.dashboard()).toMatchObject({
    state: 'closed',
    body: expect.stringContaining('**3 sessions**'),
  });

  dashboard.state = 'open';
  await repo.announce('issues', { action: 'reopened', issue: dashboard });
  expect(dashboard.body).toContain('**4 sessions**');
});

test('a renamed repository keeps its pull request', async () => {
  const [repo, pull] = await withPullRequest();

  repo.name = `renamed-${repo.id}`;
  await repo.announce('repository', { action: 'renamed' });
  await repo.upload(sessions(1, npmTest));

  expect(repo.pulls).toMatchObject([
    { number: pull.number, body: expect.stringContaining('4 of 4') },
  ]);
});

test('a transferred repository keeps its history, under the new owner’s installation', async () => {
  const [repo, pull] = await withPullRequest();

  Object.assign(repo, { owner: 'heir', installationId: 78 });
  pull.state = 'closed';
  await repo.announce('repository', { action: 'transferred' });

  expect(repo.said(pull)).toHaveLength(1);
});

test.each([
  ['archived', 'isArchived', 'repository', 'unarchived'],
  ['suspended', 'isSuspended', 'installation', 'unsuspend'],
])(
  'while %s nothing is written, and afterwards it catches up',
  async (_name, flag, event, action) => {
    const [repo, pull] = await withPullRequest();
    repo[flag] = true;

    expect(await repo.writesDuring(() => repo.close())).toEqual([]);

    repo[flag] = false;
    await repo.announce(event, {
      action,
      installation: { id: repo.installationId, suspended_at: null, suspended_by: null },
    });
    expect(repo.said(pull)).toHaveLength(1);
  },
);

test('an empty repository gets its pull request after the first commit', async () => {
  const repo = world.installOn();
  expect(await repo.writesDuring(() => repo.upload(sessions(3, npmTest)))).toEqual([]);

  await repo.edit(FILES);

  expect(repo.pulls).toHaveLength(1);
});

test('the pull request moves to a new default branch', async () => {
  const [repo, pull] = await withPullRequest();

  repo.push({ 'next.js': '' }, { branch: 'next' });
  repo.defaultBranch = 'next';
  await repo.announce('repository', { action: 'edited' });

  expect(pull.base.ref).toBe('next');
  expect(repo.ancestry(pull.head.ref).slice(1)).toEqual(repo.ancestry('next'));
});

test('a refusal of an unsigned commit comes with its remedy', async () => {
  const repo = Object.assign(world.installOn(FILES), { refusesUnsigned: true });
  await repo.upload(sessions(3, npmTest));
  expect(repo.dashboard().body).toContain('verified signatures. Exempt the branches harnessmith/*');
});

test('a ruleset that refuses the branch is named on the dashboard, and tried again a day later', async () => {
  const repo = Object.assign(world.installOn(FILES), { refusesBranches: true });
  await repo.upload(sessions(3, npmTest));
  expect(repo.dashboard().body).toMatch(
    /GitHub refused my pull request.*harnessmith\/.*rule violations/,
  );
  expect(await repo.writesDuring(() => repo.reconcile())).toEqual([]);

  repo.refusesBranches = false;
  await letAWeekPass(repo);
  await repo.reconcile();

  expect(repo.pulls).toHaveLength(1);
  expect(repo.dashboard().body).not.toContain('refused');
});

test('a ruleset against forced pushes is named on the dashboard, and not fought', async () => {
  const [repo] = await withPullRequest();
  repo.refusesBranches = true;

  await repo.edit({ 'AGENTS.md': `Be brief.\n\n${FILES['AGENTS.md']}` });

  expect(repo.dashboard().body).toContain('Cannot force-push');
  expect(await repo.writesDuring(() => repo.reconcile())).toEqual([]);
});

test('a declined pull request that is reopened and merged in one go counts as merged', async () => {
  const [repo, pull] = await withPullRequest();
  await repo.close();

  await repo.merge(pull);

  expect(repo.dashboard().body).toContain('merged, #1');
});
