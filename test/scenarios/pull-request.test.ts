import { expect, test } from 'vitest';
import { claudeCode, codex, failsThenWorks, sessions } from '../support/transcripts.ts';
import { expectWording } from '../support/wording.ts';
import { useWorld } from '../support/world.ts';

const world = useWorld();
const FILES = {
  'AGENTS.md': '# Shop\n\nRun `npm test` before you commit.\n',
  'index.js': 'shop();\n',
};
const npmTest = failsThenWorks('npm test', 'pnpm test');
const pythonSeed = failsThenWorks('python seed.py', 'python3 seed.py');

test('three sessions that trip over an instruction get that line amended, with the evidence', async () => {
  const repo = world.installOn(FILES);

  await repo.upload([
    claudeCode(npmTest, { sessionId: 'first' }),
    claudeCode(npmTest),
    codex(npmTest),
  ]);

  expect(repo.proposedFiles()).toEqual({
    ...FILES,
    'AGENTS.md': '# Shop\n\nRun `pnpm test` before you commit.\n',
  });
  expect(repo.files()).toEqual(FILES);
  const { title, body } = repo.openPullRequest();
  expect(title).toBe('AGENTS.md: run `pnpm test`, not `npm test`');
  await expectWording('amended-line', body);
});

test('when no line is to blame, one line is added', async () => {
  const repo = world.installOn(FILES);

  await repo.upload(sessions(3, pythonSeed));

  expect(repo.proposedFiles()['AGENTS.md']).toBe(
    `${FILES['AGENTS.md']}\n## Project-local rules\n\n- Run \`python3 seed.py\`, not \`python seed.py\`.\n`,
  );
});

test('a linked instruction file is edited at its target', async () => {
  const repo = world.installOn({ ...FILES, 'CLAUDE.md': { link: 'AGENTS.md' } });

  await repo.upload(sessions(3, npmTest));

  expect(repo.proposedFiles()).toMatchObject({
    'CLAUDE.md': 'AGENTS.md',
    'AGENTS.md': expect.stringContaining('pnpm'),
  });
});

test('a session and its two subagents are one source, so nothing is written', async () => {
  const repo = world.installOn(FILES);
  const subagent = (agentId) =>
    claudeCode(npmTest, { sessionId: 'root', agentId, isSidechain: true });

  await repo.upload([claudeCode(npmTest, { sessionId: 'root' }), subagent('a'), subagent('b')]);

  expect(await repo.rows('sessions')).toHaveLength(3);
  expect([...repo.branches.keys()]).toEqual(['main']);
});

test('more evidence updates the description of the one pull request, around a note', async () => {
  const repo = world.installOn(FILES);
  await repo.upload(sessions(3, npmTest));
  repo.openPullRequest().body += '\n\nWait for the release.';

  await repo.upload([...sessions(1, npmTest), ...sessions(3, pythonSeed)]);

  expect(repo.pulls).toHaveLength(1);
  expect(repo.openPullRequest().body).toMatch(/in 4 of 7 sessions[^]*Wait for the release/);
  expect(repo.openPullRequest().body).not.toContain('in 3 of 3 sessions');
});

test('a closed pull request is not proposed again', async () => {
  const repo = world.installOn(FILES);
  await repo.upload(sessions(3, npmTest));
  await repo.close();

  await repo.upload(sessions(3, npmTest));

  expect(repo.openPullRequests()).toEqual([]);
  expect(await repo.rows('proposals')).toMatchObject([{ state: 'closed', number: 1 }]);
});

test('a close whose webhook was lost still counts as no', async () => {
  const repo = world.installOn(FILES);
  await repo.upload(sessions(3, npmTest));
  repo.openPullRequest().state = 'closed';

  await repo.upload(sessions(1, npmTest));

  expect(repo.openPullRequests()).toEqual([]);
  expect(await repo.rows('proposals')).toMatchObject([{ state: 'closed' }]);
});

test('a reopened pull request is again the only one', async () => {
  const repo = world.installOn(FILES);
  await repo.upload(sessions(3, npmTest));
  await repo.close();
  await repo.reopen(repo.pulls[0]);

  await repo.upload(sessions(3, pythonSeed));

  expect(repo.pulls).toHaveLength(1);
});

test('a merge is recorded, and makes way for the next weakness', async () => {
  const repo = world.installOn(FILES);
  await repo.upload(sessions(3, npmTest));
  await repo.upload(sessions(3, pythonSeed));

  await repo.merge();

  expect((await repo.rows('proposals')).map(({ state }) => state).sort()).toEqual([
    'merged',
    'open',
  ]);
  expect(repo.proposedFiles()['AGENTS.md']).toMatch(/pnpm test[^]*python3 seed.py/);
});

test("one repository's sessions never count for another", async () => {
  const [one, other] = [world.installOn(FILES), world.installOn(FILES)];

  await one.upload(sessions(2, npmTest));
  await other.upload(sessions(2, npmTest));

  expect([...one.pulls, ...other.pulls]).toEqual([]);
});
