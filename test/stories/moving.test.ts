import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { asFiles, folderWith, git, harnessmith } from '../support/cli.ts';
import { fakeAnthropic, servedAnthropic } from '../support/fake-anthropic.ts';
import {
  badRelease,
  badReleases,
  citing,
  instructions,
  MOVED,
  moving,
  releasing,
  testing,
  TO,
} from '../support/moves.ts';
import { useGitHub } from '../support/serverless.ts';
import { useWorld, WITH_MODEL } from '../support/world.ts';

vi.setConfig({ testTimeout: 180_000 });

const [world, repositoryWith] = [useWorld(WITH_MODEL), useGitHub()];
const FILES = { 'CLAUDE.md': instructions() };
const AFTER = { 'CLAUDE.md': MOVED, [TO]: releasing() };

test('the App moves a section, and moves it back when agents get it wrong', async () => {
  const requests = fakeAnthropic({ ...moving(), ...citing(`${TO}:3`) });
  const repo = world.installOn(FILES);

  await repo.upload(testing());
  await repo.upload(testing(1));
  expect(repo.proposedFiles()).toEqual(AFTER);

  await repo.merge();
  await world.ageSurveys();
  await repo.upload(badReleases());
  expect(repo.openPullRequest().title).toBe('CLAUDE.md: always load "Releasing" again');
  expect(repo.proposedFiles()).toEqual(FILES);

  await repo.merge();
  await repo.upload(testing(2));
  expect(repo.pulls).toHaveLength(2);
  expect(requests.filter(({ job }) => job === 'move')).toHaveLength(1);
});

test('`run` keeps its move open with no evidence, and takes closing it as a no', async () => {
  const { env, requests } = await servedAnthropic(moving());
  const [repo, evidence] = [repositoryWith(FILES), testing()];

  await repo.run(evidence, { flags: ['--model'], env });
  await repo.job();
  const [pull] = repo.pulls;
  expect([pull.state, repo.files(pull.head.ref)]).toEqual(['open', AFTER]);

  pull.state = 'closed';
  await repo.run(evidence, { flags: ['--model'], env });
  expect(repo.pulls).toHaveLength(1);
  expect(requests.filter(({ job }) => job === 'move')).toHaveLength(1);
});

test('`scan --apply` writes a move, and the way back', async () => {
  const { env } = await servedAnthropic({ ...moving(), ...citing(`${TO}:3`) });
  const repo = folderWith(FILES);
  const read = (path) => readFileSync(join(repo, path), 'utf8');
  async function applied(transcripts) {
    const args = [
      'scan',
      folderWith(asFiles(transcripts)),
      '--repo',
      repo,
      '--model',
      '--apply',
      '--json',
    ];
    return (await harnessmith(args, { env })).json().weaknesses[0].change.kind;
  }

  expect(await applied(testing())).toBe('move');
  expect({ 'CLAUDE.md': read('CLAUDE.md'), [TO]: read(TO) }).toEqual(AFTER);

  git(repo, 'init');
  git(repo, 'add', '.');
  git(repo, 'commit', '-m', 'Move');
  const start = (days) => new Date(Date.now() + days * 86_400_000);
  expect(await applied([1, 2, 3].map((days) => badRelease({ start: start(days) })))).toBe('move');
  expect([read('CLAUDE.md'), existsSync(join(repo, TO))]).toEqual([instructions(), false]);
});
