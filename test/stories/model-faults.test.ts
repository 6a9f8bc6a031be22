import { expect, test, vi } from 'vitest';
import { compareText } from '../../src/core/base/lists.ts';
import { everyRequest, noticing } from '../support/answers.ts';
import { fakeAnthropic, servedAnthropic } from '../support/fake-anthropic.ts';
import { useGitHub } from '../support/serverless.ts';
import {
  asks,
  claudeCode,
  failsThenWorks,
  says,
  sessions,
  writes,
} from '../support/transcripts.ts';
import { MAINTAINER, useWorld, WITH_MODEL } from '../support/world.ts';

const world = useWorld({ ...WITH_MODEL, DAILY_TOKEN_BUDGET: '50000' });
const repositoryWith = useGitHub();
const FILES = { 'AGENTS.md': '# Shop\n', '.github/harnessmith.yml': 'replay: false' };
const npmTest = () => sessions(3, failsThenWorks('npm test', 'pnpm test'));
const TESTS = noticing(/tests/, 'Agents finish without tests', 'Cover each change with a test.');
const untested = () =>
  [1, 2, 3].map((n) => claudeCode([writes('a.js'), says('Done.'), asks(`add ${n} tests`)]));

test.each([
  [{ stopReason: 'refusal' }, 'refused to answer', 1],
  [{ stopReason: 'max_tokens', text: '{"verdicts": ' }, 'cut off', 1],
  [{ verdicts: 1 }, 'wrong shape', 2],
])('%j is owned up to, and not paid for by the next sweep', async (answer, message, tries) => {
  const requests = fakeAnthropic({ editor: () => answer });
  const repo = world.installOn(FILES);

  await repo.upload(npmTest());
  await world.sweep();
  await world.settled();

  expect(requests.map(({ job }) => job).sort(compareText)).toEqual([
    ...Array(tries).fill('editor'),
    'failures',
    'messages',
  ]);
  expect(repo.openPullRequest().body).toContain('The model was unavailable for part of this.');
  expect(repo.dashboard().body).toContain(message);
});

test.each([429, 529])('after a %i, code proposes its own change', async (status) => {
  fakeAnthropic(everyRequest({ status }));
  const repo = world.installOn(FILES);

  await repo.upload(npmTest());

  expect(repo.openPullRequest().title).toContain('pnpm test');
});

test('an empty balance is shown, and topping up recovers the survey', async () => {
  fakeAnthropic(everyRequest({ status: 400, message: 'Your credit balance is too low' }));
  const repo = world.installOn(FILES);
  await repo.upload([...untested(), ...npmTest()]);
  expect(repo.dashboard().body).toContain('Your credit balance is too low');
  await repo.close();

  fakeAnthropic(TESTS);
  await world.store
    .updateTable('repositories')
    .set({ modelRetryAt: new Date() })
    .where('id', '=', String(repo.id))
    .execute();
  await world.sweep();
  await world.settled();

  expect(repo.proposedFiles()['AGENTS.md']).toContain('Cover each change');
  expect(repo.dashboard().body).not.toContain('credit balance');
});

test('when every request is refused, run names the cause and fails', async () => {
  const { env } = await servedAnthropic(everyRequest({ stopReason: 'refusal' }));

  const { status, stdout, stderr } = await repositoryWith(FILES).run(untested(), {
    flags: ['--model'],
    env,
  });

  expect([status, stderr]).toEqual([1, expect.stringContaining('refused to answer')]);
  expect(stdout).toMatch(
    /^No change is certain, and the model's judgement is missing[^]*refused to answer/,
  );
}, 120_000);

test("one repository's spent budget stops its own calls, and no other's", async () => {
  fakeAnthropic(TESTS);
  const [busy, quiet] = [world.installOn(FILES), world.installOn(FILES)];
  await busy.upload([claudeCode([writes('a.js')])]);
  const usage = { inputTokens: 50_000, outputTokens: 0 };
  await busy.db.usage.record(usage);

  await busy.upload(untested());
  await quiet.upload(untested());

  expect([busy.pulls.length, quiet.pulls.length]).toEqual([0, 1]);
});

test("while one repository's questions hang, another gets its pull request", async () => {
  let release;
  const held = new Promise((resolve) => (release = resolve));
  const hanging = (answer) => async (input) => {
    if (input.includes('slowpoke')) await held;
    return answer;
  };
  const requests = fakeAnthropic({ retro: hanging({ answer: 'No.', points: [], task: null }) });
  const [slow, other] = [world.installOn(FILES), world.installOn(FILES)];
  await slow.upload(npmTest());
  await other.upload([claudeCode([writes('a.js')])]);

  const asked = [1, 2, 3, 4, 5].map((n) =>
    slow.ask(`/harnessmith is slowpoke ${n} to blame?`, {
      on: slow.addIssue({ user: MAINTAINER }),
    }),
  );
  await vi.waitUntil(() => requests.some(({ job }) => job === 'retro'), 10_000);
  const uploaded = other.upload(npmTest());
  await vi.waitUntil(() => other.openPullRequests().length === 1, 15_000);
  expect(requests.filter(({ job }) => job === 'retro')).toHaveLength(1);

  release();
  await Promise.all([...asked, uploaded]);
});
