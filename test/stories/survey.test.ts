import { expect, test } from 'vitest';
import { forgetSessions } from '../../src/adapters/store/retention.ts';
import { noticing } from '../support/answers.ts';
import { fakeAnthropic } from '../support/fake-anthropic.ts';
import { asks, claudeCode, says, writes } from '../support/transcripts.ts';
import { useWorld, WITH_MODEL } from '../support/world.ts';

const world = useWorld(WITH_MODEL);
const FILES = { 'AGENTS.md': '# Shop\n', '.github/harnessmith.yml': 'replay: false' };
const RULE = 'Add a changelog entry for each change that users can see.';
const ANSWERS = noticing(/changelog/i, 'Agents finish without a changelog entry', RULE);
const COMPLAINTS = [
  'And the changelog?',
  'Bitte ins Changelog eintragen',
  'you forgot the changelog',
];

let tasks = 0;
const working = (count, isCorrected, details?) =>
  Array.from({ length: count }, (_, n) =>
    claudeCode(
      [
        asks(`Do task ${++tasks}`),
        writes('cart.js'),
        says('Done.'),
        asks(isCorrected ? COMPLAINTS[n % 3] : 'Good, thank you'),
      ],
      details?.(),
    ),
  );
const countOf = (job, requests) => requests.filter((it) => it.job === job).length;

test('uploads, one survey, a pull request, a merge, later sessions, and an effect', async () => {
  const requests = fakeAnthropic(ANSWERS);
  const repo = world.installOn(FILES);

  await repo.upload(working(8, true));
  const pull = repo.openPullRequest();
  expect(repo.proposedFiles()['AGENTS.md']).toContain(RULE);
  expect(pull.body).toContain('Bitte ins Changelog eintragen');
  expect(requests.map(({ job }) => job)).toEqual(['messages', 'editor', 'safety']);

  await repo.merge();
  // From here on the survey sees nothing, so only the labels can give the counts.
  fakeAnthropic({ label: ANSWERS.label });
  let minutes = 0;
  const later = () => ({ start: new Date(Date.now() + ++minutes * 300_000) });
  const unattended = () => claudeCode([asks(`Do task ${++tasks}`), writes('cart.js')], later());
  await repo.upload(Array.from({ length: 12 }, unattended));
  expect(repo.said(pull)).toEqual([]);
  await repo.upload([...working(1, true, later), ...working(11, false, later)]);

  expect(repo.said(pull).at(-1)).toMatch(/8 of 8[^]*1 of 12/);
});

test('a hundred uploads in a day pay for a handful of surveys, and one that forgets withdraws nothing', async () => {
  const first = fakeAnthropic(ANSWERS);
  const repo = world.installOn(FILES);
  await repo.upload(working(4, true));
  const pull = repo.openPullRequest();

  const later = fakeAnthropic({});
  for (let uploads = 4; uploads < 100; uploads += 4) await repo.upload(working(4, false));

  expect(countOf('messages', [...first, ...later])).toBeLessThanOrEqual(5);
  expect(countOf('messages', later)).toBeGreaterThan(0);
  expect(repo.openPullRequests()).toEqual([pull]);
}, 120_000);

test('forgetting a session takes it out of the ledger', async () => {
  fakeAnthropic(ANSWERS);
  const repo = world.installOn(FILES);
  await repo.upload(working(4, true));
  const [{ id, sessionId }] = await repo.rows('sessions');

  await forgetSessions(repo.db, [id]);

  const [row] = await repo.rows('ledgers');
  expect(row.ledger.entries).toMatchObject([{ marks: { length: 3 } }]);
  expect(JSON.stringify(row)).not.toContain(sessionId);
});
