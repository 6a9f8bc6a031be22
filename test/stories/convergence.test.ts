import { expect, test } from 'vitest';
import { failsThenWorks, sessions } from '../support/transcripts.ts';
import { useWorld } from '../support/world.ts';

const world = useWorld({}, { retryMs: 1, sweepMs: 500 });
const mistake = failsThenWorks('python seed.py', 'python3 seed.py');
const SETTINGS = '.github/harnessmith.yml';
const settings = (more = '') => ({
  [SETTINGS]: `labels: [agents]\nreviewers: [acme/core]\n${more}`,
});

/** Every kind of write, one step at a time. Evidence is let in at once, so that timing decides nothing. */
const STORY = [
  async function open(repo) {
    await repo.upload(sessions(3, mistake));
    await repo.edit(settings());
  },
  (repo) => repo.upload(sessions(1, mistake)),
  (repo) => repo.edit({ 'AGENTS.md': '# Store\n' }),
  async function reportAndEscalate(repo) {
    await repo.merge();
    await repo.edit(settings('dryRun: true'));
    await repo.upload(sessions(14, mistake));
    await repo.edit(settings());
  },
  (repo) => repo.edit(settings('changes: [add, remove]')),
  (repo) => repo.close(),
];

const start = () => world.installOn({ 'AGENTS.md': '# Shop\n', ...settings('dryRun: true') });
const stateOf = (repo) => ({
  pulls: repo.pulls.map((pull) => ({
    title: pull.title,
    state: pull.state,
    labels: [pull.labelNames, pull.teams],
    said: repo.said(pull),
    files: pull.files.map(({ filename }) => filename),
  })),
  branches: repo.branches.size,
  // Without the pictures, dates and ids, which come from each repository's own sessions.
  dashboard: repo
    .dashboard()
    .body.replace(/```mermaid[^]*?```|[▁-█┊]|\d{4}-\d\d-\d\d|`[\da-f]{8}`/g, ''),
});

test('after each step of a story, a second look writes nothing', async () => {
  const repo = start();
  for (const step of STORY) {
    expect(await repo.writesDuring(() => step(repo))).not.toEqual([]);
    expect(await repo.writesDuring(() => repo.reconcile())).toEqual([]);
  }
});

test('a failure after each single write of that story changes nothing about how it ends', async () => {
  const [calm, troubled] = [start(), start()];
  const writes = await calm.writesDuring(async () => {
    for (const step of STORY) await step(calm);
  });

  const faults = world.github.failEachWriteOnce();

  for (const step of STORY) {
    await step(troubled);
    expect(troubled.openPullRequests().length).toBeLessThan(2);
  }

  expect(faults.size).toBeGreaterThanOrEqual(writes.length - 2);
  expect(stateOf(troubled)).toEqual(stateOf(calm));
  expect(calm.pulls.map((pull) => calm.said(pull).length)).toEqual([1, 1, 1]);
});
