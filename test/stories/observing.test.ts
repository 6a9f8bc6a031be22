import { expect, test, vi } from 'vitest';
import { useGitHub } from '../support/serverless.ts';
import { failsThenWorks, nextTime, sessions, works, writes } from '../support/transcripts.ts';
import { expectWording } from '../support/wording.ts';
import { useWorld } from '../support/world.ts';

vi.setConfig({ testTimeout: 180_000 });

const world = useWorld();
const repositoryWith = useGitHub();
const RULES = '.harnessmith/rules.json';
const commit = works('git commit -am "Fix the cart"');
const skipsLint = [writes('cart.ts'), commit];
const lints = [writes('cart.ts'), works('npm run lint'), commit];
const observing = (rule) => ({ [RULES]: JSON.stringify({ rules: [], observe: [rule] }) });
const rulesOf = (files) => JSON.parse(files[RULES]);

test('a hook starts by observing, earns its place, and is enforced', async () => {
  const repo = world.installOn({
    'AGENTS.md': '# Shop\n\nRun `npm run lint` before every commit.\n',
    'package.json': '{"scripts": {"lint": "oxlint"}}',
    '.github/harnessmith.yml': 'observeFirst: true\n',
  });
  await repo.upload(sessions(3, skipsLint));
  expect(repo.openPullRequest().body).toContain('It only observes for now');
  expect(repo.proposedFiles()['.harnessmith/guard.cjs']).toBeUndefined();
  const { rules, observe } = rulesOf(repo.proposedFiles());
  expect([rules.length, observe.length]).toEqual([0, 1]);
  await repo.merge();

  await repo.upload([...sessions(4, skipsLint), ...sessions(5, lints)]);
  expect(repo.openPullRequests()).toEqual([]);
  expect(repo.dashboard().body).toMatch(
    /the 9 sessions .*4 times, in 4 sessions, never needlessly.* too early/,
  );
  expect(repo.dashboard().body).toContain('observing, #1');
  expect(repo.dashboard().body).not.toMatch(/taken back|Needs a person/);

  await repo.upload(sessions(1, lints));
  const { title, body } = repo.openPullRequest();
  expect(title).toMatch(/^Hook: enforce the observing rule/);
  await expectWording('enforcing', body);
  expect(rulesOf(repo.proposedFiles())).toEqual({ rules: observe, observe: [] });
  expect(repo.proposedFiles()['.claude/settings.json']).toContain('guard.cjs');

  await repo.merge();
  await repo.upload(sessions(1, lints));
  expect(repo.openPullRequests()).toEqual([]);
  expect(repo.dashboard().body).toMatch(/merged, #[23]\)/);
  expect(repo.dashboard().body).not.toContain('only observe');
});

test("a person's rule is needless too often, and a closed offer to drop it stays closed", async () => {
  const repo = world.installOn({ 'AGENTS.md': '# Shop\n' });
  await repo.upload(sessions(2, [works('make test')]));
  await repo.edit(observing({ id: 'make', block: 'make' }));

  await repo.upload([...sessions(3, [works('make test')]), ...sessions(7, [works('ls')])]);
  expect(repo.openPullRequest().title).toBe('Hook: drop the observing rule `make`');
  expect(repo.openPullRequest().body).toContain('3 times, in 3 sessions, 3 of those times needl');
  expect(rulesOf(repo.proposedFiles())).toEqual({ rules: [], observe: [] });

  await repo.close();
  await repo.upload(sessions(1, [works('make test')]));
  expect(repo.pulls).toHaveLength(1);

  await repo.edit(observing({ id: 'make', block: 'make', unless: ['test'] }));
  expect(repo.dashboard().body).toMatch(/`make`.* 0 sessions.*too early/);
});

test('breaking a written ban is not needless, and an edit to the rule withdraws the offer', async () => {
  const repo = world.installOn({ 'AGENTS.md': '# Shop\n\nNever run `git push --force`.\n' });
  await repo.edit(observing({ id: 'force', block: 'git push --force' }));

  await repo.upload([...sessions(3, [works('git push --force')]), ...sessions(7, [works('ls')])]);
  const pull = repo.openPullRequest();
  expect(pull.title).toBe('Hook: enforce the observing rule `force`');

  await repo.edit(observing({ id: 'force', block: 'git push --force', unless: ['--dry-run'] }));
  expect(repo.said(pull).join()).toContain('The rule has been changed by hand.');
  expect(repo.openPullRequests()).toEqual([]);
});

test('`run` offers to enforce a rule, keeps the offer without its evidence, and takes no for an answer', async () => {
  const repo = repositoryWith({ 'AGENTS.md': '# Shop\n\nRun `pnpm test`.\n' });
  repo.push(observing({ id: 'npm', block: 'npm test' }), { date: nextTime().toISOString() });
  const evidence = sessions(10, failsThenWorks('npm test', 'pnpm test'));

  await repo.run(evidence);
  await repo.run(evidence.slice(0, 1));
  expect(repo.pulls).toMatchObject([{ state: 'open', title: expect.stringContaining('enforce') }]);

  repo.pulls[0].state = 'closed';
  await repo.run(evidence);
  expect(repo.pulls).toHaveLength(1);
});
