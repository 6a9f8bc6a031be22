import { expect, test } from 'vitest';
import { noticing, ruling } from '../support/answers.ts';
import { fakeAnthropic } from '../support/fake-anthropic.ts';
import {
  asks,
  claudeCode,
  failsThenWorks,
  says,
  sessions,
  writes,
} from '../support/transcripts.ts';
import { useWorld, WITH_MODEL } from '../support/world.ts';

const world = useWorld(WITH_MODEL);
const FILES = { 'AGENTS.md': '# Shop\n', 'db/migrations/0001_init.sql': '' };
const RULE = 'Read the newest files in `db/migrations/` before you write a migration.';

const COMPLAINTS = [
  'We number migrations, look at the others first.',
  'That column was added two migrations ago!',
  'Why is this not in the style of the other migrations?',
];
const blindMigrations = () =>
  COMPLAINTS.map((complaint) =>
    claudeCode([
      asks('Add a discount column.'),
      writes('db/migrations/discount.sql'),
      says('Done.'),
      asks(complaint),
    ]),
  );
const ANSWERS = noticing(/migrations/, 'Agents write a migration blind', RULE);

test('three sessions that write a migration blind, each worded differently, give one sentence', async () => {
  fakeAnthropic(ANSWERS);
  const repo = world.installOn(FILES);

  for (const transcript of blindMigrations()) await repo.upload([transcript]);

  expect(repo.pulls).toHaveLength(1);
  expect(repo.proposedFiles()).toEqual({
    ...FILES,
    'AGENTS.md': `# Shop\n\n## Project-local rules\n\n- ${RULE}\n`,
  });
  for (const quote of COMPLAINTS) expect(repo.openPullRequest().body).toContain(quote);
});

test('two such sessions, however often they are uploaded, pay for no survey', async () => {
  const requests = fakeAnthropic(ANSWERS);
  const repo = world.installOn(FILES);
  const two = blindMigrations().slice(0, 2);

  await repo.upload([...two, ...two]);

  expect(requests).toEqual([]);
  expect(repo.pulls).toEqual([]);
});

test('a declined idea does not come back in other words', async () => {
  fakeAnthropic(ANSWERS);
  const repo = world.installOn(FILES);
  await repo.upload(blindMigrations());
  await repo.close();

  const requests = fakeAnthropic(
    noticing(/migrations/, 'Schema changes ignore history', 'Look first.'),
  );
  await repo.upload([...blindMigrations(), ...blindMigrations()]);

  expect(requests.map(({ job }) => job)).toContain('messages');
  expect(repo.openPullRequests()).toEqual([]);
});

test('nothing in a public repository quotes people, though the model does', async () => {
  const [quote] = COMPLAINTS;
  const editor = ruling({ add: RULE, why: `One said: ${quote}`, headline: quote });
  fakeAnthropic({ ...noticing(/migrations/, quote, RULE), editor });
  const repo = Object.assign(world.installOn(FILES), { isPrivate: false });

  await repo.upload(blindMigrations());

  const { title, body } = repo.openPullRequest();
  expect([title, body, repo.dashboard().body].join()).not.toMatch(
    /look at the others|two migrations ago/,
  );
});

test('when the model refuses, what is certain is still proposed', async () => {
  const refusal = () => ({ stopReason: 'refusal' });
  fakeAnthropic({ failures: refusal, messages: refusal, editor: refusal });
  const repo = world.installOn(FILES);

  await repo.upload(sessions(3, failsThenWorks('npm test', 'pnpm test')));

  expect(repo.openPullRequest().title).toContain('pnpm test');
});

test('when the rules section is full, the next pull request compresses it and the one after adds the line', async () => {
  const rules = [
    'Please always remember to run `make lint` first of all.',
    'Please also remember to run `make docs` afterwards.',
  ];
  const requests = fakeAnthropic({
    compress: () => ({ rules: [{ from: [1, 2], text: 'Run `make lint`, then `make docs`.' }] }),
  });
  const section = (...lines) => `## Project-local rules\n\n- ${lines.join('\n- ')}\n`;
  const repo = world.installOn({
    'AGENTS.md': section(...rules),
    '.github/harnessmith.yml': 'budget: { lines: 4 }',
  });

  await repo.upload(sessions(3, failsThenWorks('python seed.py', 'python3 seed.py')));
  expect(repo.proposedFiles()['AGENTS.md']).toBe(section('Run `make lint`, then `make docs`.'));

  await repo.edit({ 'AGENTS.md': `# Shop\n\n${section(...rules)}` });
  expect(requests.filter(({ job }) => job === 'compress')).toHaveLength(1);

  await repo.merge();
  expect(repo.proposedFiles()['AGENTS.md']).toMatch(/make docs`.\n- Run `python3 seed.py`/);
});

test("the model's line survives a conflict with no new question, and not a fix by hand", async () => {
  const text = 'Seed with `python3 seed.py`.';
  const requests = fakeAnthropic({ editor: ruling({ add: text }) });
  const repo = world.installOn({ 'AGENTS.md': '# Shop\n' });
  await repo.upload(sessions(3, failsThenWorks('python seed.py', 'python3 seed.py')));
  const asked = requests.length;

  await repo.edit({ 'AGENTS.md': '# Store\n' });

  expect(repo.proposedFiles()['AGENTS.md']).toMatch(/^# Store[^]*Seed with/);
  expect(requests).toHaveLength(asked);
  expect(repo.dashboard().body).toContain(
    `The model has used ${(1100 * asked).toLocaleString('en-US')} tokens`,
  );

  await repo.edit({ 'AGENTS.md': 'To seed, run `python3 seed.py`.\n' });
  expect(repo.openPullRequests()).toEqual([]);
});
