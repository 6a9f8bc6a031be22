import { expect, test } from 'vitest';
import { addRun, unformatted } from '../support/ci.ts';
import { folderWith, harnessmith } from '../support/cli.ts';
import {
  asks,
  claudeCode,
  codex,
  fails,
  failsThenWorks,
  nextTime,
  says,
  sessions,
  uses,
  works,
  writes,
} from '../support/transcripts.ts';
import { expectWording } from '../support/wording.ts';
import { ADMIN_TOKEN, useWorld } from '../support/world.ts';

const world = useWorld();
const FILES = { 'AGENTS.md': '# Shop\n\nBe brief.\n', 'seed.py': '' };
const mistake = failsThenWorks('python seed.py', 'python3 seed.py');
const right = [asks('Seed it.'), works('python3 seed.py'), says('Done.')];
const unrelated = [asks('What is here?'), works('ls'), says('A shop.')];
const refusal = (command, say) =>
  uses('Bash', { command }, `PreToolUse:Bash hook error: [harnessmith] ${say}`);

async function withMergedLine(files = {}) {
  const repo = world.installOn({ ...FILES, ...files });
  await repo.upload(sessions(3, mistake));
  await repo.merge();
  return repo;
}

test('the mistake goes on under a line, so a hook follows, which is reported with its counts', async () => {
  const repo = await withMergedLine();
  const [line] = repo.pulls;
  expect(repo.files()['AGENTS.md']).toContain('- Run `python3 seed.py`, not `python seed.py`.');
  expect(repo.dashboard().body).toContain('| 3 of 3 | 0 of 0 |  |');

  await repo.upload([...sessions(1, right), ...sessions(2, unrelated), ...sessions(4, mistake)]);

  expect(repo.said(line)).toEqual([]);
  expect(repo.dashboard().body).toMatch(/No saving is claimed[^]*3 of 3 \| 4 of 5 \|  \|/);
  const hook = repo.openPullRequest();
  expect(hook.title).toBe('Hook: run `python3 seed.py`, not `python seed.py`');
  expect(hook.body).toMatch(/^This weakness has come back since #1 was merged\./m);
  expect(repo.dashboard().body).toMatch(/proposed, #2\)\n.*It has come back since #1/);

  await repo.merge();
  const stopped = [
    asks('Seed it.'),
    refusal('python seed.py', 'Run `python3 seed.py`, not `python seed.py`.'),
    ...right.slice(1),
  ];
  await repo.upload([...sessions(2, stopped), ...sessions(2, right), ...sessions(3, unrelated)]);
  expect(repo.said(hook)).toEqual([]);
  await repo.upload(sessions(7, right));

  expect(repo.said(hook)).toHaveLength(1);
  await expectWording('fixed', repo.said(hook)[0]);
  await expectWording('dashboard', repo.dashboard().body);
  expect(repo.openPullRequests()).toEqual([]);
  await repo.upload(sessions(1, right));
  expect([...repo.said(line), ...repo.said(hook)]).toHaveLength(1);
});

test('a session is "after" by its commit or by the text that it shows, before its start time is trusted', async () => {
  const repo = await withMergedLine();
  const [merged, old] = repo.ancestry('main');
  const at = (commit_hash) => codex(mistake, { git: { commit_hash } });
  const shown = (text) => codex([{ instructions: text }, ...mistake]);

  await repo.upload([
    at(old),
    at(old),
    shown(FILES['AGENTS.md']),
    at(merged),
    shown(repo.files()['AGENTS.md']),
  ]);
  expect(repo.dashboard().body).toContain('| 6 of 6 | 2 of 2 |  |');

  await repo.edit({ 'AGENTS.md': repo.files()['AGENTS.md'].replace('- Run', '- Always run') });
  await repo.upload([
    shown(repo.files()['AGENTS.md']),
    at('f'.repeat(40)),
    ...[1, 2, 3, 4].map(() => at(merged)),
  ]);
  expect(repo.said(repo.pulls[0])[0]).toMatch(
    /since: 8 of 8[^]*For 1 of the 8, only the start time/,
  );
});

test('the counts outlast the window and the report, and an operator sees them', async () => {
  const repo = await withMergedLine({
    '.github/harnessmith.yml': 'window: { sessions: 5, days: 1 }',
  });

  for (const count of [5, 5, 3]) await repo.upload(sessions(count, right));

  expect(repo.said(repo.pulls[0])[0]).toMatch(/Fixed[^]*3 of 3[^]*0 of 10/);
  expect(repo.openPullRequests()).toEqual([]);

  for (const some of [sessions(5, right), sessions(2, unrelated)]) await repo.upload(some);

  expect(repo.dashboard().body).toMatch(
    /### Did it help\?\n\n.*1 helped.*An estimate: 18 repeats and 18 calls avoided, for 300 tokens[^]*3 of 3 \| 0 of 18 \| fixed[^]*line \[100, [\d, ]*0\]/,
  );
  expect((await world.api('GET /saved', (await repo.issueToken()).token)).status).toBe(403);
  const { repositories } = await (await world.api('GET /saved', ADMIN_TOKEN)).json();
  expect(repositories.find((it) => it.repository.endsWith(repo.name))).toMatchObject({
    avoided: { repeats: 18, calls: 18 },
    changes: [{ number: 1, outcome: 'fixed', after: { hits: 0, of: 18 } }],
  });
  const env = { ADMIN_TOKEN, HOME: folderWith() };
  expect((await harnessmith(['saved', '--server', world.server.url], { env })).stdout).toMatch(
    new RegExp(
      `^All repositories\\n\\n\\d+ merged change.* helped[^]*${repo.name}[^]*0 of 18 +fixed`,
    ),
  );

  await repo.edit({ 'AGENTS.md': FILES['AGENTS.md'] });
  expect(repo.dashboard().body).toMatch(/No saving is claimed[^]*0 of 18 \| taken back \|  \|/);
});

test('a weakness that comes back after "fixed" is said to, and gets a hook', async () => {
  const repo = await withMergedLine();
  await repo.upload(sessions(13, right));
  await repo.upload([...sessions(7, right), ...sessions(3, mistake)]);
  expect(repo.dashboard().body).toContain('fixed, #1');

  await repo.upload(sessions(1, mistake));

  expect(repo.openPullRequest()).toMatchObject({
    title: expect.stringMatching(/^Hook/),
    body: expect.stringContaining('#1'),
  });
  expect(repo.said(repo.pulls[0])).toEqual([expect.stringContaining('Fixed')]);
});

test('a line that did not help, with no hook to be had, is removed and leaves the file as it was', async () => {
  const repo = await withMergedLine({ '.github/harnessmith.yml': 'changes: [add, remove]' });

  await repo.upload(sessions(3, mistake));
  expect(repo.openPullRequests()).toEqual([]);
  await repo.upload(sessions(11, mistake));

  expect(repo.said(repo.pulls[0])[0]).toMatch(/^\*\*No better[^]*since: 14 of 14/);
  await expectWording('taking-back', repo.openPullRequest().body);
  await repo.merge();
  expect(repo.files()['AGENTS.md']).toBe(FILES['AGENTS.md']);
  await repo.upload(sessions(3, mistake));
  expect(repo.openPullRequests()).toEqual([]);
});

test('a rule that names a file which has gone is removed, unless the file comes back', async () => {
  const repo = await withMergedLine();

  await repo.edit({ 'seed.py': null });
  expect(repo.openPullRequest().body).toContain(
    'It names `seed.py`, which the repository no longer has.',
  );

  await repo.edit({ 'seed.py': '' });
  expect(repo.openPullRequests()).toEqual([]);

  await repo.edit({ 'seed.py': null });
  await repo.merge();
  expect(repo.dashboard().body).toContain('removed, #1');
});

test('an amendment whose command fails is reported as such, and taken back', async () => {
  const files = { 'AGENTS.md': 'Seed with `python seed.py`.\n' };
  const repo = await withMergedLine(files);

  await repo.upload(
    sessions(4, [fails('python3 seed.py', 'python3: command not found'), works('python seed.py')]),
  );

  expect(repo.said(repo.pulls[0])).toEqual([expect.stringMatching(/^\*\*Its advice fails/)]);
  expect(repo.dashboard().body).toMatch(/No saving is claimed[^]*failed in 4 of the last 4/);
  expect(repo.openPullRequest().body).toMatch(/^This takes back #1/);
  await repo.merge();
  expect(repo.files()).toMatchObject(files);
  expect(repo.openPullRequests()).toEqual([]);
});

test('a hook that is overridden is reported as such, and taken back', async () => {
  const repo = world.installOn({
    'AGENTS.md': 'Run `npm run lint` before every commit.\n',
    'package.json': '{"scripts": {"lint": "oxlint"}}',
  });
  const [edit, commit] = [writes('cart.ts'), works('git commit -am Fix')];
  await repo.upload(sessions(3, [edit, commit]));
  await repo.merge();
  const refused = refusal(
    commit.command,
    JSON.parse(repo.files()['.harnessmith/rules.json']).rules[0].say,
  );

  await repo.upload([
    claudeCode([edit, refused, works('npm run lint'), commit]),
    ...sessions(4, [edit, refused, commit]),
  ]);

  expect(repo.dashboard().body).toMatch(
    /1 with a warning[^]*4 of 5 \| the hook was overridden in 4 of the 5 sessions/,
  );
  expect(JSON.parse(repo.proposedFiles()['.harnessmith/rules.json'])).toEqual({ rules: [] });
});

test('a hook whose command works again is taken back', async () => {
  const repo = world.installOn({ 'AGENTS.md': '- Run `python3 seed.py`, not `python seed.py`.\n' });
  await repo.upload(sessions(3, mistake));
  await repo.merge();

  await repo.upload(sessions(3, [asks('Seed it.'), works('python seed.py'), says('Done.')]));

  expect(repo.openPullRequest().body).toContain(
    'the rule has matched calls that work in 3 sessions',
  );
});

test('a change against a CI failure is measured over changes', async () => {
  const repo = world.installOn({
    ...FILES,
    'package.json': '{"scripts": {"format:check": "prettier --check ."}}',
  });
  async function run(count, logs) {
    for (let index = 0; index < count; index++) {
      const workflow_run = addRun(repo, `claude/${repo.runs.length}`, logs, {
        updated_at: nextTime().toISOString(),
      });
      await world.deliver('workflow_run', { action: 'completed', workflow_run, repository: repo });
    }
    await world.settled();
  }
  await run(4, [unformatted()]);
  await repo.merge();

  await run(8, []);

  expect(repo.said(repo.pulls[0])[0]).toMatch(
    /Fixed[^]*Changes with the mistake[^]*4 of 4[^]*0 of 8/,
  );
});
