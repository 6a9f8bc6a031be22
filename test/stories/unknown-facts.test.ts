import { expect, test } from 'vitest';
import { failsThenWorks, sessions } from '../support/transcripts.ts';
import { useWorld } from '../support/world.ts';

const world = useWorld();
const npmTest = () => sessions(3, failsThenWorks('npm test', 'pnpm test'));
const huge = (files) => Object.assign(world.installOn(files), { isHuge: true });
const IGNORED = { 'AGENTS.md': 'Never run `npm test`.\n' };

test.each(['yml', 'yaml'])(
  'a dry run in harnessmith.%s holds where GitHub cuts the tree short',
  async (ending) => {
    const repo = huge({
      'AGENTS.md': '# Shop\n',
      [`.github/harnessmith.${ending}`]: 'dryRun: true',
    });

    await repo.upload(npmTest());

    expect(repo.pulls).toEqual([]);
  },
);

test("there, a hook is added to the agent's settings, which keep their deny list", async () => {
  const repo = huge({
    ...IGNORED,
    '.claude/settings.json': '{ "permissions": { "deny": ["WebFetch"] } }',
  });

  await repo.upload(npmTest());

  expect(JSON.parse(repo.proposedFiles()['.claude/settings.json'])).toMatchObject({
    permissions: { deny: ['WebFetch'] },
    hooks: expect.any(Object),
  });
});

test('there, an imported file is found', async () => {
  const repo = huge({
    'CLAUDE.md': '@docs/agents/tests.md\n',
    'docs/agents/tests.md': 'Run `npm test`.\n',
  });

  await repo.upload(npmTest());

  expect(repo.proposedFiles()['docs/agents/tests.md']).toBe('Run `pnpm test`.\n');
});

test('no hook is written under a folder that is a link', async () => {
  const repo = world.installOn({ ...IGNORED, '.claude': { link: '../shared' } });

  await repo.upload(npmTest());

  expect(repo.pulls).toEqual([]);
});
