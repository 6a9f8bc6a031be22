import { expect, test } from 'vitest';
import { useWorld } from '../support/world.ts';

const world = useWorld();
const FILES = { 'AGENTS.md': 'Read `docs/setup.md` first.\n', 'docs/setup.md': 'Steps\n' };
const MOVED = { 'docs/setup.md': null, 'docs/install.md': 'Steps\n' };

test('a renamed file is a pull request with no session, and a no holds', async () => {
  const repo = world.installOn(FILES);

  await repo.edit(MOVED);
  await repo.reconcile();
  expect(repo.proposedFiles()['AGENTS.md']).toBe('Read `docs/install.md` first.\n');

  await repo.close();
  await repo.reconcile();
  expect(repo.pulls).toHaveLength(1);
});

test('it is withdrawn when the file is back, and a deleted file gives none', async () => {
  const repo = world.installOn(FILES);
  await repo.edit(MOVED);
  await repo.reconcile();

  await repo.edit({ 'docs/setup.md': 'Other steps\n' });
  expect(repo.openPullRequests()).toEqual([]);

  await repo.edit({ 'docs/setup.md': null });
  expect(repo.pulls).toHaveLength(1);
});

test('only the whole path is replaced', async () => {
  const others = '`docs/setup.mdx` and `web/docs/setup.md`';
  const repo = world.installOn({
    ...FILES,
    'AGENTS.md': `Read \`docs/setup.md\`, then ${others}.\n`,
    'docs/setup.mdx': 'x',
  });

  await repo.edit(MOVED);
  await repo.reconcile();

  expect(repo.proposedFiles()['AGENTS.md']).toBe(`Read \`docs/install.md\`, then ${others}.\n`);
});
