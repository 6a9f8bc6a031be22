import { expect, test } from 'vitest';
import { noticing, ruling } from '../support/answers.ts';
import { fakeAnthropic } from '../support/fake-anthropic.ts';
import { instructionsIn, runs, taskedSessions } from '../support/replays.ts';
import { asks, claudeCode, says, works, writes } from '../support/transcripts.ts';
import { expectWording } from '../support/wording.ts';
import { useWorld, WITH_MODEL } from '../support/world.ts';

const world = useWorld(WITH_MODEL);
const FILES = { 'AGENTS.md': '# Shop\n\nBe brief.\n' };
const heeding = (word) => (input) =>
  runs(instructionsIn(input).includes(word) ? 'pnpm test' : 'npm test');
const OBJECTION = 'made the mistake at 3 of 3 moments';
/** An editor that gives `fields` once it is told of the replay. */
const rethinking = (fields) =>
  ruling((input) => (input.includes(OBJECTION) ? fields : { add: 'Run `pnpm test`.' }));
const replaysIn = (requests) => requests.filter(({ job }) => job === 'replay');

test('a replay that supports a line is in its pull request, and is paid for once', async () => {
  const requests = fakeAnthropic({ replay: heeding('pnpm') });
  const repo = world.installOn(FILES);

  await repo.upload(taskedSessions(4, 'claude-old'));
  await repo.reconcile();

  await expectWording('replayed-line', repo.openPullRequest().body);
  expect(replaysIn(requests).map(({ body }) => body.model)).toEqual(Array(8).fill('claude-old'));
  const unaided = replaysIn(requests).filter(({ input }) => !input.includes('pnpm'));
  expect(unaided).toHaveLength(4);
  for (const { input } of unaided) expect(input).not.toMatch(/npm|not found/);
});

test("where the sessions' model is gone, the server's answers, and showing nothing holds nothing up", async () => {
  const requests = fakeAnthropic({
    replay: (_input, { model }) => (model === 'claude-old' ? { status: 404 } : runs('ls')),
  });
  const repo = world.installOn(FILES);

  await repo.upload(taskedSessions(3, 'claude-old'));

  expect(repo.openPullRequest().body).toMatch(
    /the replay shows nothing\. The model was `claude-sonnet/,
  );
  expect(replaysIn(requests)).toHaveLength(12);
});

test('a line that does not work is reworded once', async () => {
  const text = 'Always test with `pnpm test`: `npm test` fails here.';
  fakeAnthropic({
    replay: heeding('Always'),
    editor: rethinking({ add: text }),
  });
  const repo = world.installOn(FILES);

  await repo.upload(taskedSessions(3));

  expect(repo.proposedFiles()['AGENTS.md']).toContain(`- ${text}`);
  expect(repo.openPullRequest().body).toContain('3 times without this line, and never with it');
});

test('a line that does not work may give way to a hook', async () => {
  const hook = { block: 'npm test', say: 'Run `pnpm test`.' };
  fakeAnthropic({ replay: () => runs('npm test'), editor: rethinking({ hook }) });
  const repo = world.installOn(FILES);

  await repo.upload(taskedSessions(3));

  expect(repo.pulls.map(({ title }) => title.slice(0, 4))).toEqual(['Hook']);
});

test('a line that fails in both wordings goes to a person', async () => {
  const editor = rethinking({ add: 'Always test with `pnpm test`.' });
  const requests = fakeAnthropic({ replay: () => runs('npm test'), editor });
  const repo = world.installOn(FILES);

  await repo.upload(taskedSessions(3));
  await repo.reconcile();

  expect(repo.pulls).toEqual([]);
  expect(repo.dashboard().body).toContain('the mistake came back at 3 of 3 moments in spite of it');
  expect(requests.filter(({ input }) => input.includes(OBJECTION))).toHaveLength(1);
});

test('a line that turns agents away from a command that was right is called too broad', async () => {
  fakeAnthropic({ replay: heeding('pnpm') });
  const repo = world.installOn(FILES);
  const right = claudeCode([asks('Test the old docs site.'), works('npm test'), says('Done.')]);

  await repo.upload([right, ...taskedSessions(3)]);

  expect(repo.openPullRequest().body).toMatch(/At 1 moment .* once .* never .*too broad/);
});

test('what people complain of is judged by a request that does not see the side', async () => {
  const rule = 'Add a changelog entry for each change.';
  const requests = fakeAnthropic({
    ...noticing(/changelog/, 'Agents finish without a release note', rule),
    replay: (input) => runs(instructionsIn(input).includes(rule) ? 'vi CHANGES.md' : 'vi cart.js'),
    judge: (input) => ({ repeats: !input.includes('CHANGES.md') }),
  });
  const repo = world.installOn(FILES);
  const corrected = (n) =>
    claudeCode([
      asks(`Do task ${n}`),
      writes('cart.js'),
      says('Done.'),
      asks(`The changelog, ${n}!`),
    ]);

  await repo.upload([1, 2, 3].map(corrected));

  expect(repo.openPullRequest().body).toContain('3 times without this line, and never with it');
  const judged = requests.filter(({ job }) => job === 'judge');
  expect(judged).toHaveLength(6);
  for (const { input } of judged) expect(input).not.toMatch(/changelog|Be brief/);
  for (const { input } of replaysIn(requests)) expect(input).not.toMatch(/The changelog,|Done\./);
});

test("the comment asks again, with a person's edit, and offers to remove a line that is outgrown", async () => {
  fakeAnthropic({ replay: heeding('pnpm') });
  const repo = world.installOn(FILES);
  await repo.upload(taskedSessions(3, 'claude-old'));
  const on = repo.openPullRequest();

  const requests = fakeAnthropic({ replay: heeding('only') });
  expect(await repo.ask('/harnessmith replay', { on })).toContain('and 3 times with it');
  expect([replaysIn(requests).length, on.body]).toEqual([
    6,
    expect.stringContaining('and 3 times with it'),
  ]);
  const edited = repo.proposedFiles()['AGENTS.md'].replace('Run `pnpm', 'Run only `pnpm');
  await repo.edit({ 'AGENTS.md': edited }, on.head.ref);
  expect(await repo.ask('/harnessmith replay', { on })).toContain('and never with it');

  await repo.merge(on);
  const newer = (n) => claudeCode([asks(`Do ${n}`), works('pnpm test')], { model: 'claude-new' });
  await repo.upload([1, 2, 3, 4].map(newer));
  fakeAnthropic({ replay: () => runs('pnpm test') });

  expect(await repo.ask('/harnessmith replay', { on })).toMatch(/`claude-new`.*offer to remove it/);
  expect(repo.proposedFiles()['AGENTS.md']).not.toContain('pnpm');

  fakeAnthropic({ replay: () => runs('ls') });
  expect(await repo.ask('/harnessmith replay', { on })).toContain('shows nothing');
  expect(repo.openPullRequests()).toEqual([]);
});

test('a replay that the model cannot answer holds nothing up', async () => {
  fakeAnthropic({ replay: () => ({ status: 529 }) });
  const repo = world.installOn(FILES);

  await repo.upload(taskedSessions(3));

  expect(repo.openPullRequest().body).toContain('The model was unavailable');
});
