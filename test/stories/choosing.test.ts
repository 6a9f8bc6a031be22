import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { asFiles, folderWith, harnessmith } from '../support/cli.ts';
import { asks, fails, failsThenWorks, sessions, works } from '../support/transcripts.ts';
import { useWorld } from '../support/world.ts';

const world = useWorld();
const FILES = { 'AGENTS.md': '# Shop\n\nRun `npm test`.\n', migrate: '' };
const DISMISSED = '.harnessmith/dismissed.json';
const LINE = 'Start the database with `make db` first.';
const npmTest = failsThenWorks('npm test', 'pnpm test');
const stuck = [asks('Migrate.'), fails('./migrate', 'error: the ledger is not ready')];

async function idOf(repo, word) {
  const rows = (await repo.ask('/harnessmith status')).split('\n');
  return /`([\da-f]{8})`/.exec(rows.find((it) => it.startsWith('- ') && it.includes(word)))[1];
}

test("a person's line becomes the pull request, stays, and has its effect measured", async () => {
  const repo = world.installOn(FILES);
  await repo.upload(sessions(3, stuck));
  const propose = `/harnessmith propose ${await idOf(repo, 'migrate')}`;

  expect(await repo.ask(propose)).toContain(`\`${propose} LINE\``);
  expect(await repo.ask(`${propose} Run it with sudo.`)).toBe(
    'That line would bypass a check or a safeguard, with `sudo`.',
  );
  expect(repo.pulls).toEqual([]);

  expect(await repo.ask(`${propose} Start the database.`)).toMatch(/^It is open as #\d+\.$/);
  expect(await repo.ask(`${propose} Run it with sudo.`)).toContain('would bypass a check');
  expect(await repo.ask(`${propose} ${LINE}`)).toMatch(/^It is open as #\d+\.$/);
  await repo.upload(sessions(1, stuck));

  const pull = repo.openPullRequest();
  expect(pull.title).toContain('make db');
  expect(pull.body).toMatch(/the ledger is not ready/);
  expect(pull.body).toMatch(/4 of (?:the )?4 sessions/);
  expect(repo.proposedFiles()['AGENTS.md']).toContain(`rules\n\n- ${LINE}\n`);

  await repo.merge();
  await repo.upload(sessions(13, [asks('Migrate.'), works('make db'), works('./migrate')]));
  expect(repo.said(pull).at(-1)).toMatch(/Fixed[^]*4 of 4[^]*0 of 1\d/);
});

test('a line waits for the open pull request', async () => {
  const repo = world.installOn(FILES);
  await repo.upload([...sessions(3, npmTest), ...sessions(2, stuck)]);
  const id = await idOf(repo, 'migrate');

  expect(await repo.ask(`/harnessmith propose ${id.slice(0, 4)} ${LINE}`)).toMatch(/^It is next/);
  await repo.reconcile();
  await repo.merge();

  expect(repo.proposedFiles()['AGENTS.md']).toContain(LINE);
});

test('a committed dismissal withdraws the pull request, until its entry is deleted', async () => {
  const transcripts = sessions(3, npmTest);
  const repo = world.installOn(FILES);
  await repo.upload(transcripts);
  const [pull, id] = [repo.openPullRequest(), await idOf(repo, 'npm')];
  const cwd = folderWith(FILES);
  await harnessmith(['dismiss', id, folderWith(asFiles(transcripts))], { cwd });
  const text = readFileSync(join(cwd, DISMISSED), 'utf8').replace(id, '00000000');

  await repo.edit({ [DISMISSED]: text });
  await repo.upload(sessions(3, npmTest));

  expect(repo.said(pull)).toEqual([expect.stringContaining('muted')]);
  expect(repo.dashboard().body).toContain('muted');
  expect(await repo.ask(`/harnessmith propose ${id}`)).toContain(DISMISSED);

  await repo.edit({ [DISMISSED]: '{' });
  expect(repo.dashboard().body).toContain(DISMISSED);
  expect(repo.openPullRequests()).toEqual([]);

  await repo.edit({ [DISMISSED]: '{ "dismissed": [] }' });
  await repo.ask(`/harnessmith propose ${id}`);
  expect(repo.proposedFiles()['AGENTS.md']).toContain('pnpm test');
});
