import { expect, test } from 'vitest';
import { failsThenWorks, sessions } from '../support/transcripts.ts';
import { useWorld } from '../support/world.ts';

const world = useWorld({}, { debounceMs: 2000 });

test('in a burst of uploads the best weakness goes first, not the first to reach three', async () => {
  const repo = world.installOn({ 'AGENTS.md': '# Shop\n' });

  const burst = [
    ...sessions(3, failsThenWorks('python seed.py', 'python3 seed.py')),
    ...sessions(6, failsThenWorks('npm test', 'pnpm test')),
  ];
  for (const transcript of burst) await repo.send(transcript);
  await world.settled();

  expect(repo.openPullRequest().title).toContain('pnpm test');
  expect(world.github.writes.map(({ route }) => route.split('/').at(-1))).toEqual([
    'trees',
    'commits',
    'refs',
    'pulls',
    'issues',
  ]);
});
