import { expect, test } from 'vitest';
import { allTheSame, fakeAnthropic, lineOf } from '../support/fake-anthropic.ts';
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

/** What the person says in each session, and how the model words the cause. */
const STORIES = {
  'We number migrations, look at the others first.':
    'Wrote a migration without reading the existing ones.',
  'That column was added two migrations ago!':
    'Duplicated a column because earlier migrations went unread.',
  'Why is this not in the style of the rest?': 'Ignored the conventions of db/migrations.',
};
const blindMigrations = () =>
  Object.keys(STORIES).map((complaint) =>
    claudeCode([
      asks('Add a discount column.'),
      writes('db/migrations/discount.sql'),
      says('Done.'),
      asks(complaint),
    ]),
  );

const ANSWERS = {
  critique(digest) {
    const stories = Object.entries(STORIES).filter(([quote]) => digest.includes(quote));
    const findings = stories.map(([quote, cause]) => ({
      line: lineOf(digest, quote),
      quote,
      cause,
      kind: 'correction',
      severity: 'moderate',
    }));
    return { findings };
  },
  match: allTheSame,
  remedy: () => ({
    gap: 'Nothing points agents to the migrations.',
    decision: 'add',
    path: null,
    line: null,
    text: RULE,
    headline: 'read the migrations first',
  }),
};

test('three sessions that write a migration blind, each worded differently, give one sentence', async () => {
  fakeAnthropic(ANSWERS);
  const repo = world.installOn(FILES);

  for (const transcript of blindMigrations()) await repo.upload([transcript]);

  expect(repo.pulls).toHaveLength(1);
  expect(repo.proposedFiles()).toEqual({
    ...FILES,
    'AGENTS.md': `# Shop\n\n## Project-local rules\n\n- ${RULE}\n`,
  });
  for (const quote of Object.keys(STORIES)) expect(repo.openPullRequest().body).toContain(quote);
});

test('two such sessions give none', async () => {
  fakeAnthropic(ANSWERS);
  const repo = world.installOn(FILES);

  await repo.upload(blindMigrations().slice(0, 2));

  expect((await repo.rows('sessions')).flatMap(({ findings }) => findings)).toHaveLength(2);
  expect(repo.pulls).toEqual([]);
});

test('one such session uploaded three times gives none, and is paid for once', async () => {
  const requests = fakeAnthropic(ANSWERS);
  const repo = world.installOn(FILES);
  const [transcript] = blindMigrations();

  await repo.upload([transcript, transcript, transcript]);

  expect(repo.pulls).toEqual([]);
  expect(requests.map(({ job }) => job)).toEqual(['critique']);
});

test('findings whose quotes are not in the session give none', async () => {
  const invented = {
    line: 1,
    quote: 'You never read the migrations',
    cause: 'Blind migration.',
    kind: 'correction',
    severity: 'major',
  };
  fakeAnthropic({ ...ANSWERS, critique: () => ({ findings: [invented] }) });
  const repo = world.installOn(FILES);

  await repo.upload(blindMigrations());

  expect(repo.pulls).toEqual([]);
});

test('a declined idea does not come back in other words', async () => {
  fakeAnthropic(ANSWERS);
  const repo = world.installOn(FILES);
  await repo.upload(blindMigrations());
  await repo.close();

  const reworded = (digest) => ({
    findings: ANSWERS.critique(digest).findings.map((it) => ({
      ...it,
      cause: `Once more: ${it.cause}`,
    })),
  });
  fakeAnthropic({
    ...ANSWERS,
    critique: reworded,
    remedy: () => ({ ...ANSWERS.remedy(), text: 'Look first.' }),
  });
  repo.push({ 'AGENTS.md': '# The shop\n' });
  await repo.upload(blindMigrations());

  expect(repo.openPullRequests()).toEqual([]);
});

test("a public repository's pull request does not quote people", async () => {
  fakeAnthropic(ANSWERS);
  const repo = Object.assign(world.installOn(FILES), { isPrivate: false });

  await repo.upload(blindMigrations());

  for (const quote of Object.keys(STORIES))
    expect(repo.openPullRequest().body).not.toContain(quote);
});

test('when the model refuses, the detectors carry on alone', async () => {
  const refusal = () => ({ stopReason: 'refusal' });
  fakeAnthropic({ critique: refusal, remedy: refusal });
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
    critique: () => ({ findings: [] }),
    remedy: () => ({ gap: '', decision: 'keep', path: null, line: null, text: '', headline: '' }),
    compress: () => ({ rules: [{ from: [1, 2], text: 'Run `make lint`, then `make docs`.' }] }),
  });
  const section = (...lines) => `## Project-local rules\n\n- ${lines.join('\n- ')}\n`;
  const repo = world.installOn({
    'AGENTS.md': section(...rules),
    '.github/harnessmith.yml': 'budget: { lines: 4 }',
  });

  await repo.upload(sessions(3, failsThenWorks('python seed.py', 'python3 seed.py')));
  expect(repo.proposedFiles()['AGENTS.md']).toBe(section('Run `make lint`, then `make docs`.'));

  const asked = requests.length;
  await repo.edit({ 'AGENTS.md': `# Shop\n\n${section(...rules)}` });
  expect(requests).toHaveLength(asked);

  await repo.merge();
  expect(repo.proposedFiles()['AGENTS.md']).toMatch(/make docs`.\n- Run `python3 seed.py`/);
});

test("the model's line survives a conflict with no new question, and not a fix by hand", async () => {
  const text = 'Seed with `python3 seed.py`.';
  const requests = fakeAnthropic({
    critique: () => ({ findings: [] }),
    remedy: () => ({
      gap: 'It is not said.',
      decision: 'add',
      path: null,
      line: null,
      text,
      headline: 'seed',
    }),
  });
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
